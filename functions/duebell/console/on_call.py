"""What the person on call is shown: counts and references, never a patient's details."""

from contextlib import suppress
from typing import Any

from duebell.console.findings import findings
from duebell.console.request import WidgetInput
from duebell.domain.record import utc
from duebell.operation import Refusal
from duebell.operations.channels import PreviewRedrive, RedriveProgress
from duebell.operations.status import Status
from duebell.operations.unknowns import Unknowns


def channel(given: WidgetInput) -> dict[str, Any]:
    name = next((each for each in given.config.channels if each == given.request.channel), None)
    if name is None:
        raise Refusal(f"channel: must be one of {', '.join(given.config.channels)}")
    status, run = given.call(Status()).channels[name], None
    with suppress(Refusal):  # it has never been redriven
        run = given.call(RedriveProgress(channel=name))
    redriving = run is not None and run.state == "running"
    has_dead = bool(status.dead or status.dlq_depth) and not redriving
    return {
        "status": status,
        "findings": findings(given.config, name, status, given.now, redriving=redriving),
        "run": run,
        "redriving": redriving,
        "preview": given.call(PreviewRedrive(channel=name)) if has_dead else None,
        "as_of": utc(given.now),
    }


def unknowns(given: WidgetInput) -> dict[str, Any]:
    lists = {name: given.call(Unknowns(channel=name)) for name in given.config.channels}
    lists = {name: found for name, found in lists.items() if found.reminders}
    return {"lists": lists, "as_of": utc(given.now)}
