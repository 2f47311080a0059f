"""Regions: finding them, drawing their cores, and ranking them."""
