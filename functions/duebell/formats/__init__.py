"""Turns the bytes of a file or a feed into records. It knows nothing of the store."""
