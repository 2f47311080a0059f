"""What the features service keeps in Redis and on the bus, and how it is taken out again."""
