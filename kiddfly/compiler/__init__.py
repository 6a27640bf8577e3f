"""Turns rules written in plain Python into cached machine code. Only this package knows numba."""
