"""One reminder: when it is due, what it said, and every way in which it changes."""
