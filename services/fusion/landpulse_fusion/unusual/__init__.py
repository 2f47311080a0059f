"""Unusual activity: surges and drops in the number of people who come to an area."""
