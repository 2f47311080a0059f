"""Evaluating a pattern's rules in windows."""
