"""Everything that a person can ask of duebell, each written once."""

from typing import Any

import msgspec
from pydantic import ValidationError

from duebell.ports import Gone, World
from duebell.services.operations import channels, drill, people, reminders
from duebell.services.operations.base import Operation, Refusal
from duebell.validation import problems_in

_ALL: tuple[type[Operation], ...] = (
    reminders.Import,
    reminders.Schedule,
    reminders.Show,
    reminders.Ledger,
    reminders.Cancel,
    reminders.Resolve,
    people.OptOut,
    people.OptIn,
    people.Erase,
    people.Replies,
    channels.Status,
    channels.Pause,
    channels.Resume,
    channels.StartRedrive,
    channels.RedriveProgress,
    drill.SandboxRefuse,
    drill.DrillJobs,
    drill.DrillCheck,
)
OPERATIONS = {operation.NAME: operation for operation in _ALL}


def perform(world: World, event: object, *, may_act: bool) -> Any:
    """Run `{"operation": NAME, ...}`. Returns the result as JSON data, or `{"error": CAUSE}`."""
    try:
        return msgspec.to_builtins(_parse(world, event, may_act).run(world))
    except Refusal as refusal:
        return {"error": str(refusal)}
    except Gone:
        return {"error": "it has just been erased"}


def _parse(world: World, event: object, may_act: bool) -> Operation:
    fields = dict(event) if isinstance(event, dict) else {}
    operation = OPERATIONS.get(str(fields.pop("operation", "")))
    if operation is None:
        raise Refusal(f"operation: must be one of {', '.join(OPERATIONS)}")
    if operation.ACTS and not may_act:
        raise Refusal(f"this function only reads; use {world.config.function_name('act')}")
    try:
        return operation.model_validate(fields, context=world.config)
    except ValidationError as error:
        raise Refusal("\n".join(f"{key}: {cause}" for key, cause in problems_in(error))) from None
