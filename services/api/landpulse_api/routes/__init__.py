"""The HTTP routes that read a map."""
