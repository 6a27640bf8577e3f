"""Games in play, with their randomness: what every environment and the arena are built on."""
