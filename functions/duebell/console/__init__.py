"""What people invoke: a dashboard's widgets, and the operations behind the command line."""

from typing import Any

from duebell.ports import World
from duebell.services.operations import OPERATIONS, perform
from duebell.services.operations.access import Job, job_for


def answer(world: World, event: object, *, job: Job, arn: str) -> Any:
    """`job` and `arn` are those of the function that was invoked."""
    fields = event if isinstance(event, dict) else {}
    if "describe" in fields or "widget" in fields:
        from duebell.console import widgets  # the command line should not wait for Jinja

        if "describe" in fields:
            return widgets.describe(world.config, job)
        return widgets.serve(world, fields, job=job, arn=arn)
    name = str(fields.get("operation"))
    if name in OPERATIONS and job not in (needed := job_for(name), "act"):
        return {"error": f"this function does not run it; use {world.config.function_name(needed)}"}
    return perform(world, event, may_act=job == "act")
