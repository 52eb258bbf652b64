"""Reads duebell.toml, and checks it against everything that it names."""
