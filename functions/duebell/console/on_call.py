"""What the person on call is shown: counts and references, never a patient's details."""

from contextlib import suppress
from typing import Any

from duebell.console.findings import findings
from duebell.console.request import Scene
from duebell.domain.record import utc
from duebell.services.operations.base import Refusal


def channel(scene: Scene) -> dict[str, Any]:
    name, run = scene.request.channel, None
    if (status := scene.call("status")["channels"].get(name)) is None:
        raise Refusal(f"channel: must be one of {', '.join(scene.config.channels)}")
    with suppress(Refusal):  # it has never been redriven
        run = scene.call("redrive-progress", channel=name)
    redriving = run is not None and run["state"] == "running"
    return {
        "status": status,
        "findings": findings(scene.config, status, redriving=redriving),
        "run": run,
        "redriving": redriving,
        "preview": scene.call("redrive-preview", channel=name) if scene.request.preview else None,
        "as_of": utc(scene.now),
    }


def unknowns(scene: Scene) -> dict[str, Any]:
    lists = {name: scene.call("unknowns", channel=name) for name in scene.config.channels}
    return {"lists": {name: found for name, found in lists.items() if found["reminders"]}}
