"""Takes a schedule in, and plans its reminders."""
