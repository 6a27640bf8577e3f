"""Games, positions, pools and records, and the episodes in which games are under way."""
