"""All that duebell knows of older formats.

An item is migrated as it is read, and stored in the current format at its next write. Format 2 was
never released.
"""
