"""Geo-Trees and their kernels."""
