"""What the Landpulse services have in common: grid, taxonomy, messages, bus and store."""
