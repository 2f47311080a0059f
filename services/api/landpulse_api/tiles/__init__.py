"""Drawing and encoding vector tiles."""
