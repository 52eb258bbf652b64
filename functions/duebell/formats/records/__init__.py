"""The records that every format becomes, and their checks."""
