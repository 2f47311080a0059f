"""Functions of areas: composition patterns and the topic model."""
