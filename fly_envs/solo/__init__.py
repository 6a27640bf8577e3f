"""One day against the Silent Angler: all that differs from the game for two to four."""
