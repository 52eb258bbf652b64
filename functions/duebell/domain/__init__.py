"""The rules, as pure functions: no I/O, no clock, no AWS.

A name that ends in `_at` or `_until` is seconds since the epoch; one in `_s` is a duration.
"""
