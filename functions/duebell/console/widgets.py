"""Serves a custom widget: does what its button asked, if anything, then draws it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from duebell.config import Config
from duebell.console import controls, front_desk, on_call
from duebell.console.html import render
from duebell.console.request import Request, Scene
from duebell.ports import World
from duebell.services.operations.access import Job
from duebell.services.operations.base import Refusal
from duebell.services.operations.caller import caller


@dataclass(frozen=True)
class Widget:
    job: Job
    view: Callable[[Scene], dict[str, Any]]  # fills the template of the widget's name
    about: str


WIDGETS = {
    "channel": Widget("read", on_call.channel, "how one `channel` is doing, with its controls"),
    "unknowns": Widget("read", on_call.unknowns, "reminders that may or may not have been sent"),
    "told": Widget("desk", front_desk.told, "was this patient told?"),
    "not-reached": Widget("desk", front_desk.not_reached, "tomorrow's patients to ring"),
    "replies": Widget("desk", front_desk.replies, "what patients wrote back"),
}


def serve(world: World, event: dict[str, Any], *, job: Job, arn: str) -> str:
    try:
        request = Request.model_validate(event)
    except ValidationError:
        return render("base", world.config, trouble="These parameters are not a widget's.")
    widget = WIDGETS.get(request.widget)
    if widget is None or job not in (widget.job, "act"):
        return render("base", world.config, trouble="This function does not serve that widget.")

    shown: dict[str, Any] = {"request": request, "arns": _arns(world.config, arn)}
    if "do" in request.context.params:
        shown["trouble"] = "Nothing was changed: only a button can act."
    elif request.do is not None:
        try:
            act = caller(world, by=request.by, may_act=job == "act")
            shown["done"] = controls.carry_out(act, request.do)
        except Refusal as refusal:
            shown["trouble"] = f"Nothing was changed: {refusal}."
    look = caller(world, by=request.by, may_act=False)
    try:
        shown |= widget.view(Scene(request, world.config, world.runtime.now(), look))
    except Refusal as refusal:  # the form stays, so that the mistake can be mended
        shown |= {"trouble": str(refusal), "refused": True}
    return render(request.widget, world.config, **shown)


def describe(config: Config, job: Job) -> str:
    """The console shows this as help, and takes the YAML as a new widget's parameters."""
    served = {name: widget for name, widget in WIDGETS.items() if widget.job == job}
    if not served:
        return "## duebell\n\nThe dashboards' buttons call this function. Give it no widget."
    listed = "\n".join(f"- `{name}`: {widget.about}" for name, widget in served.items())
    example = f"widget: {next(iter(served))}"
    if job == "read":
        example += f"\nchannel: {next(iter(config.channels))}"
    return f"## duebell\n\n`widget` is one of:\n\n{listed}\n\n```yaml\n{example}\n```"


def _arns(config: Config, own: str) -> dict[str, str]:
    """The three functions differ only in name."""
    prefix = own.partition(":function:")[0]
    jobs = ("read", "desk", "act")
    return {job: f"{prefix}:function:{config.function_name(job)}" for job in jobs}
