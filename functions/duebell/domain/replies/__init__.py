"""What patients write back, and what it means."""
