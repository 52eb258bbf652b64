"""The settings in duebell.toml, as the code sees them."""
