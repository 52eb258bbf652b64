"""Keeps the counts that the monthly report adds up."""
