"""Ingest: readers, validation and publishing."""
