"""What duebell does, written against the ports."""
