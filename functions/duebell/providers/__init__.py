"""The table of vendors, and one module for each."""
