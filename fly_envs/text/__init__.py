"""Positions and actions as text: the notation, plain words, and a view to play from."""
