"""Results over a user's own areas."""
