"""Carries a value through an SES tag, which takes neither the `.` nor the `:` of our ids."""

import base64


def to_tag(value: str) -> str:
    return base64.urlsafe_b64encode(value.encode()).decode().rstrip("=")


def from_tag(tag: str) -> str:
    """Empty if `to_tag` did not write it."""
    try:
        value = base64.urlsafe_b64decode(tag + "==").decode()
    except ValueError:
        return ""
    return value if to_tag(value) == tag else ""
