"""Features: per-cell BOC vectors, Geo-Trees and activity."""
