"""The topic model, and areas compared by it."""
