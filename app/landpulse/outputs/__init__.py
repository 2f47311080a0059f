"""Cells, regions and tables as files and frames. The extension chooses a file's format."""
