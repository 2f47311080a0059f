"""What a cell's results are called, how services store them, and their colours."""
