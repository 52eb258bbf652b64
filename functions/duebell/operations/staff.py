"""Who may use the staff app."""
