"""duebell.toml: its model, its loading and its checks."""
