"""The one place that joins services, stores and buses into a running Landpulse."""
