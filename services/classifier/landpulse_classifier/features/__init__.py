"""What a model sees of a cell, and the label that it learns from."""
