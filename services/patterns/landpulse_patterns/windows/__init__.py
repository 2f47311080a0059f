"""The places and shapes around a cell, which rules and topics both look at."""
