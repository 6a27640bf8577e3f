"""A person's game, in a terminal or a browser, and a game record as a page to study."""
