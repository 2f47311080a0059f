"""How the routes read the map, and the limits on what they are asked."""
