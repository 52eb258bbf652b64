"""Five minutes of plain reminders under every fault at once, which is where the races are."""
