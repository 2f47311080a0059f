"""The read side: HTTP routes and the map page."""
