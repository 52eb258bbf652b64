"""Merges what is stated about appointments and series."""
