"""Tells the clinic's own systems what has happened, through EventBridge."""
