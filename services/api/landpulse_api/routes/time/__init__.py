"""Routes for time: the hours of the week, unusual activity, and what changes."""
