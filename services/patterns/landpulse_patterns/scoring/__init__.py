"""Pattern and topic scores for cells."""
