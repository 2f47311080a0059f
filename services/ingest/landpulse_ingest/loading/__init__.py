"""From records to a map: settings, hashing, publishing, and the account of a load."""
