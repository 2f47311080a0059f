"""OpenStreetMap: its tags as categories, and its objects as records."""
