"""Checks, prices and stores managers' edits to texts and sites."""
