"""File formats, each opened as a table or as OpenStreetMap objects."""
