"""`duebell init --from FILE`."""
