"""Imports a whole file: a chunk at a time, and then what it lacks."""
