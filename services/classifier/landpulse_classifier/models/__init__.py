"""Trained models: training, storing and explaining them."""
