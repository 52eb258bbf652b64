"""Fills the templates. Injected markup could add a button, so everything is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from duebell.config import Config
from duebell.console import words

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    counted=words.count, span=words.span, clock=words.clock, day_and_time=words.day_and_time
)


def render(name: str, config: Config, **shown: Any) -> str:
    return _TEMPLATES.get_template(f"{name}.html").render(zone=config.zone, **shown)
