"""How a service runs: taking messages, rescoring cells, training, and the status of it all."""
