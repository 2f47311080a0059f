"""The pattern language, and the built-in patterns."""
