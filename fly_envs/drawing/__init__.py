"""A position as one picture, and as panels for the web page."""
