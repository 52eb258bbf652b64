"""What `[import]` says about a visit, whichever format it came in."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from duebell.config.model import Config, plain
from duebell.config.visit_types import ANYTHING, best_entries
from duebell.domain.schedule.source import Appointment
from duebell.formats.records.models import asked_for


def visit_id(config: Config, record: Mapping[str, Any]) -> str:
    """Where one id covers several visits, the rest of `[import] key` tells them apart."""
    parts = {
        "appointment": record.get("id"),
        "recipient": record.get("recipient"),
        "start": re.sub(r"[-:]", "", record.get("start", ""))[:13],
    }
    if missing := [name for name in config.import_.key if not parts[name]]:
        raise ValueError(f"cannot be made without its {missing[0]}, which [import] key names")
    return ":".join(str(part) for name, part in parts.items() if name in config.import_.key)


def source_id(config: Config, visit: Appointment) -> str:
    """The record system's own id for the visit, which is without what `visit_id` added to it."""
    key, id = config.import_.key, visit.id
    if "appointment" not in key:  # The record system gives none.
        return id
    if "start" in key:
        id = re.sub(r":\d{8}T\d{4}$", "", id)
    if "recipient" in key:
        # The row may have named a chart that had already been merged into another.
        suffix = f":{visit.first_recipient or visit.recipient}"
        id = id.removesuffix(suffix) if id.endswith(suffix) else id.rpartition(":")[0] or id
    return id


def is_rehearsal(config: Config, visit: Appointment) -> bool:
    """What staff call off at a site that is not live must not cancel a real appointment."""
    return bool(visit.override) and not config.has_gone_live(visit.location)


def stores_type(config: Config) -> bool:
    """A visit's type says more about a patient than a reminder needs, unless a setting uses it."""
    return bool(config.import_.plans) or "type" in asked_for(config)


def best_type(config: Config, names: Iterable[str]) -> str | None:
    """Of a type's several names, the one that says most about its plan, else the first."""

    def rank(name: str) -> tuple[bool, bool, bool]:
        is_listed = bool({*best_entries(config.plans_by_type, plain(name))} - {ANYTHING})
        plans = config.plans_of_type(name)
        is_confidential = not config.confidential_plans.isdisjoint(plans)
        return is_listed, is_confidential, bool(plans - {"default"})

    return max(filter(None, names), key=rank, default=None) if stores_type(config) else None
