"""Questions about files that need no live map."""
