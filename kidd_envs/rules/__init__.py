"""The rules: one file for each game, and one for what they share."""
