"""What knows nothing of games: argument checks, text, parallel work and pickling."""
