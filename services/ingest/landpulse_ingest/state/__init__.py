"""What ingest keeps with a map beside its events: its grid, its loads and their sources."""
