"""Runs operations: it checks the caller's role and sites, validates, and writes the audit log."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
from pydantic import TypeAdapter, ValidationError

from duebell.config.validation import field_errors
from duebell.intake import operations as intake
from duebell.intake.files import snapshot_operations
from duebell.operation import OPERATIONS, BadRequest, NotFound, Operation, Refusal, Role, may
from duebell.operations import (
    call_list,
    calls,
    channels,
    closures,
    conversations,
    day,
    drill,
    edits,
    event_queues,
    imports,
    lookup,
    misses,
    opt_outs,
    people,
    reminders,
    repairs,
    replies,
    report,
    responses,
    staff,
    status,
    unknowns,
)
from duebell.operations.access import check_role, check_sites
from duebell.ports import Deleted, Dependencies, T
from duebell.queries import with_edits

# Importing a module registers its operations.
_MODULES = (
    *(call_list, calls, channels, closures, conversations, day, drill, lookup, misses, opt_outs),
    *(people, reminders, repairs, replies, report, responses, staff, status, unknowns),
    *(edits, event_queues, imports, intake, snapshot_operations),
)
_MAX_CALLER_CHARACTERS = 2048

_validator: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass(frozen=True)
class Dispatcher:
    deps: Dependencies
    role: Role
    by: str = ""  # who asks, for the audit log

    def __call__(self, operation: Operation[T], /) -> T:
        return self.run(type(operation), operation.fields())

    def run(self, kind: type[Operation[T]], fields: Mapping[str, object]) -> T:
        """For fields that came as JSON or from a form."""
        config = self.deps.config
        if not may(self.role, kind.ROLE):
            needed = config.function_name(kind.ROLE)
            raise Refusal(f"this function does not run it; use {needed}")
        if viewer := self.deps.viewer:
            check_role(viewer, kind)
        try:
            operation: Operation[T] = _validator(kind).validate_python(fields, context=config)
        except ValidationError as error:
            raise BadRequest(
                "\n".join(f"{key}: {why}" for key, why in field_errors(error))
            ) from None
        deps = self.deps
        if kind.ROLE != "read":  # That role shows no patient, no message and no site.
            # This is first, so that not even a crash leaves an act unrecorded.
            self._audit(kind.NAME, operation.references())
            deps = with_edits(deps)
        if viewer:
            check_sites(deps, operation.fields())
        try:
            result = operation.run(deps)
        except Deleted:
            raise NotFound("it has just been erased") from None
        if found := operation.references_in(result):
            self._audit(kind.NAME, found)
        return result

    def _audit(self, name: str, references: Mapping[str, object]) -> None:
        by = self.by[:_MAX_CALLER_CHARACTERS]
        self.deps.runtime.log("audit", operation=name, by=by, **references)


def serve_event(deps: Dependencies, role: Role, event: Mapping[str, object]) -> Any:
    """Run `{"operation": NAME, ...}`. Returns the result as JSON data, or `{"error": CAUSE}`."""
    fields = dict(event)
    if (kind := OPERATIONS.get(str(fields.pop("operation", "")))) is None:
        return {"error": f"operation: must be one of {', '.join(OPERATIONS)}"}
    try:
        dispatcher = Dispatcher(deps, role, str(fields.pop("by", "")))
        return msgspec.to_builtins(dispatcher.run(kind, fields))
    except Refusal as refusal:
        return {"error": str(refusal)}
