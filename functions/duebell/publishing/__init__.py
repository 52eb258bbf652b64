"""Tells the clinic's own systems what has happened, through EventBridge or at their own URL."""
