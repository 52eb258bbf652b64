"""Serves a custom widget: does what its button asked, if anything, then draws it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from duebell.config.model import Config
from duebell.console import controls, on_call
from duebell.console.html import render_page
from duebell.console.request import WidgetInput, WidgetRequest
from duebell.operation import Refusal, Role, may
from duebell.operations.dispatcher import Dispatcher
from duebell.ports import Dependencies


@dataclass(frozen=True)
class Widget:
    view: Callable[[WidgetInput], dict[str, Any]]  # fills the template of the widget's name
    about: str


WIDGETS = {
    "channel": Widget(on_call.channel, "how one `channel` is doing, with its controls"),
    "unknowns": Widget(on_call.unknowns, "reminders that may or may not have been sent"),
}


def serve(deps: Dependencies, role: Role, event: dict[str, Any], arn: str) -> str:
    """`role` and `arn` are those of the function that was invoked."""
    if "describe" in event:
        return _describe(deps.config, role)
    try:
        request = WidgetRequest.model_validate(event)
    except ValidationError:
        return render_page("base", deps.config, trouble="These parameters are not a widget's.")
    widget = WIDGETS.get(request.widget)
    if widget is None or not may(role, "read"):
        return render_page("base", deps.config, trouble="This function does not serve that widget.")

    shown: dict[str, Any] = {"request": request, "arns": _arns(deps.config, arn)}
    if "do" in request.context.params:
        shown["trouble"] = "Nothing was changed: only a button can act."
    elif request.do is not None:
        try:
            shown["done"] = controls.carry_out(Dispatcher(deps, role, request.by), request.do)
        except Refusal as refusal:
            shown["trouble"] = f"Nothing was changed: {refusal}."
    read_only = Dispatcher(deps, "read", request.by)
    try:
        shown |= widget.view(WidgetInput(request, deps.config, deps.runtime.now(), read_only))
    except Refusal as refusal:  # the form stays, so that the mistake can be corrected
        shown |= {"trouble": str(refusal), "refused": True}
    return render_page(request.widget, deps.config, **shown)


def _describe(config: Config, role: Role) -> str:
    """The console shows this as help, and takes the YAML as a new widget's parameters."""
    if role != "read":
        return f"## duebell\n\nThis function draws no widget. Use {config.function_name('read')}."
    listed = "\n".join(f"- `{name}`: {widget.about}" for name, widget in WIDGETS.items())
    example = f"widget: channel\nchannel: {next(iter(config.channels))}"
    return f"## duebell\n\n`widget` is one of:\n\n{listed}\n\n```yaml\n{example}\n```"


def _arns(config: Config, own: str) -> dict[str, str]:
    """The functions differ only in name."""
    prefix = own.partition(":function:")[0]
    return {role: f"{prefix}:function:{config.function_name(role)}" for role in ("read", "act")}
