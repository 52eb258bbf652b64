"""Works out the reminders of an appointment or a series, and writes them."""
