"""Land use: tree kernels, models and their evaluation."""
