"""A live map as Python sees it: built here, or connected to."""
