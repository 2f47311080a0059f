"""What workers share: rescoring cells, training models, pacing, and the status of it all."""
