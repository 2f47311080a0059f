"""The `landpulse` command: it parses options, calls the Python interface, and prints."""
