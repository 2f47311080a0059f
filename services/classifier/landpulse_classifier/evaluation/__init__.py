"""Judging models on cells that they never saw."""
