"""Landpulse."""
