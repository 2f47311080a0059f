"""Typed records, and how the values in a file become them."""
