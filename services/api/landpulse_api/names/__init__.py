"""What things are called: the city, the names on its map, and search."""
