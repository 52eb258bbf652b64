"""What the buttons may do, and what each says afterwards."""

from collections.abc import Callable, Mapping
from typing import Any

from duebell.services.operations.base import Refusal

_DONE = {
    "pause": "Paused. Sends that had already begun will finish.",
    "resume": "Resumed.",
    "redrive": "The redrive has started.",
    "redrive-stop": "Stopped. What was already redriven still goes.",
    "resolve": "{id} is now {state}.",
    "resolve-all": "Settled {resolved:,}.",
}


def carry_out(call: Callable[..., Any], order: Mapping[str, str]) -> str:
    fields = dict(order)
    operation = fields.pop("operation", "")
    if operation not in _DONE:
        raise Refusal("the dashboard has no such control")
    if operation == "resolve":
        _require_unchanged(call, fields.get("id", ""), fields.pop("seen", ""))
    return _DONE[operation].format_map(call(operation, **fields))


def _require_unchanged(call: Callable[..., Any], id: str, seen: str) -> None:
    """A resend can end unknown again, and a button left on an old screen must not order another."""
    if call("show", id=id, kind="reminder")["history"][-1]["at"] != seen:
        raise Refusal(f"{id} has changed since it was listed")
