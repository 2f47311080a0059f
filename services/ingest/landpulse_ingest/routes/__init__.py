"""The HTTP routes that change a map."""
