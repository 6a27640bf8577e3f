"""Adapters from a Game to the interfaces that trainers use."""
