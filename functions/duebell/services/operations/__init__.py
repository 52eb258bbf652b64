"""Everything that a person can ask of duebell, each written once."""

from typing import Any

import msgspec
from pydantic import ValidationError

from duebell.ports import Gone, World
from duebell.services.operations import (
    channels,
    desk,
    drill,
    opt_outs,
    people,
    reminders,
    schedule,
    unknowns,
)
from duebell.services.operations.base import BadRequest, NotFound, Operation, Refusal
from duebell.validation import problems_in

_ALL: tuple[type[Operation], ...] = (
    schedule.Import,
    schedule.Calendar,
    schedule.Replan,
    reminders.Schedule,
    reminders.Show,
    reminders.Ledger,
    reminders.Cancel,
    unknowns.Unknowns,
    unknowns.Resolve,
    unknowns.ResolveAll,
    desk.Told,
    desk.NotReached,
    opt_outs.ExportOptOuts,
    opt_outs.ImportOptOuts,
    people.ShowRecipient,
    people.OptOut,
    people.OptIn,
    people.Erase,
    people.Replies,
    channels.Status,
    channels.Pause,
    channels.Resume,
    channels.StartRedrive,
    channels.PreviewRedrive,
    channels.StopRedrive,
    channels.RedriveProgress,
    drill.SandboxRefuse,
    drill.DrillJobs,
    drill.DrillCheck,
)
OPERATIONS = {operation.NAME: operation for operation in _ALL}


def perform(world: World, event: object, *, may_act: bool) -> Any:
    """Run `{"operation": NAME, ...}`. Returns the result as JSON data, or `{"error": CAUSE}`."""
    try:
        return run(world, event, may_act=may_act)
    except Refusal as refusal:
        return {"error": str(refusal)}


def run(world: World, event: object, *, may_act: bool) -> Any:
    """As `perform`, but a Refusal is raised."""
    operation = _parse(world, event, may_act)
    if operation.AUDITED:  # first, so that not even a crash leaves an act unrecorded
        world.runtime.log("audit", operation=operation.NAME, **operation.references())
    try:
        return msgspec.to_builtins(operation.run(world))
    except Gone:
        raise NotFound("it has just been erased") from None


def _parse(world: World, event: object, may_act: bool) -> Operation:
    fields = dict(event) if isinstance(event, dict) else {}
    operation = OPERATIONS.get(str(fields.pop("operation", "")))
    if operation is None:
        raise BadRequest(f"operation: must be one of {', '.join(OPERATIONS)}")
    if operation.ACTS and not may_act:
        raise Refusal(f"this function only reads; use {world.config.function_name('act')}")
    try:
        return operation.model_validate(fields, context=world.config)
    except ValidationError as error:
        raise BadRequest(
            "\n".join(f"{key}: {cause}" for key, cause in problems_in(error))
        ) from None
