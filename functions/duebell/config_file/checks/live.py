"""Checks `[live]`, which says who is really sent to."""

import re
from collections.abc import Iterator

from duebell.config.model import (
    Config,
)
from duebell.config.validation import FieldError
from duebell.config_file.checks.values import (
    fault_in,
)
from duebell.domain.patients import addresses


def check_live(config: Config) -> Iterator[FieldError]:
    for n, entry in enumerate(config.live.allow or ()):
        yield from fault_in(f"live.allow.{n}", lambda text: allowed(text, config.country), entry)
    for name in sorted(set(config.live.locations or ()) - config.locations.keys()):
        yield FieldError("live.locations", f"there is no [locations.{name}]")


def allowed(entry: str, country: str) -> str:
    """An address as duebell keeps it, or else a recipient's reference."""
    if "@" in entry:
        return addresses.email(entry).lower()
    looks_like_a_phone = re.fullmatch(r"\+.*|.*[ (].*|\d{3}[.-]\d{3}[.-]\d{4}", entry)
    return addresses.phone(entry, country) if looks_like_a_phone else entry
