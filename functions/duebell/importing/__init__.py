"""Reads files and feeds, and hands their records to `intake` through the operations."""
