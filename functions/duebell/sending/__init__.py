"""From a queue message to a provider call, and back from the DLQ."""
