"""What runs each minute: admission to the queues, and upkeep."""
