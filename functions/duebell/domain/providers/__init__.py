"""Vendors, their answers, and the pace at which they are called."""
