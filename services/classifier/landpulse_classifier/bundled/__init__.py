"""The model that ships with Landpulse, and needs no labels."""
