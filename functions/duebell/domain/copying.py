"""`dataclasses.replace`, ten times as fast. An import copies some twenty records for each row."""

import dataclasses
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # mypy checks the fields of the original only.
    from dataclasses import replace as replace
else:

    def replace(instance, /, **changes):
        """It skips `__init__`, which sets each field of a frozen class through a slow call."""
        kind = type(instance)
        values = getattr(instance, "__dict__", {}) | changes
        if len(values) != _plain_field_count(kind):  # as with a cached property, or a wrong name
            return dataclasses.replace(instance, **changes)
        copy = object.__new__(kind)
        object.__setattr__(copy, "__dict__", values)
        return copy


@cache
def _plain_field_count(kind: type) -> int | None:
    """None for a class whose `__init__` does more than fill its `__dict__`."""
    is_plain = not (hasattr(kind, "__post_init__") or hasattr(kind, "__slots__"))
    return len(dataclasses.fields(kind)) if is_plain else None
