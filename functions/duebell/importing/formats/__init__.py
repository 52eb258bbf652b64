"""Turns a file into plain JSON records. `intake.records` says whether they make sense."""
