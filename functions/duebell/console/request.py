"""What CloudWatch sends for a custom widget. Whoever may invoke the function can write it."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from duebell.config.model import Config
from duebell.operations.dispatcher import Dispatcher

# Begins each form field's name. A sanitiser removes one that could shadow a property of the form
# or the document, such as "name", "title" or "location".
FIELD_PREFIX = "duebell_"
_MAX_NAME = 80


class Forms(BaseModel):
    all: dict[str, str] = {}


class WidgetContext(BaseModel):
    theme: str = "light"
    forms: Forms = Forms()
    params: dict[str, Any] = {}  # those saved with the dashboard, which every refresh repeats


class WidgetRequest(BaseModel):
    widget: str
    channel: str = ""
    do: dict[str, str] | None = None  # an operation and its fields; only a button gives this
    context: WidgetContext = Field(WidgetContext(), alias="widgetContext")

    def field(self, name: str) -> str:
        return self.context.forms.all.get(FIELD_PREFIX + name, "").strip()

    @property
    def by(self) -> str:
        """The event names no user, so the audit log gets only what they say of themselves."""
        name = self.field("name")[:_MAX_NAME]
        return f"console, self-declared: {name}" if name else "console"


@dataclass(frozen=True)
class WidgetInput:
    """All that a view may use."""

    request: WidgetRequest
    config: Config
    now: float
    call: Dispatcher  # its role cannot act
