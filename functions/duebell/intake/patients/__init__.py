"""Merges what is stated about patients and their charts."""
