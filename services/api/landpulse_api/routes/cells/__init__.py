"""Routes for cells: by position or id, in lists, and in detail."""
