"""Results for a user's own areas and sites, or for H3 cells."""
