"""A model clinic that owns the true schedule, and lives through several days.

It hands duebell only files, feeds, API calls and callbacks. It judges only what reaches its
patients' phones and what operations answer, so it cannot be talked into duebell's own view.
"""
