"""Everything that a person can ask of duebell: one typed request and result each."""
