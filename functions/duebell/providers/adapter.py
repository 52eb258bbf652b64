"""What each vendor's module provides, and how it is found."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import NamedTuple

from duebell.config.model import ChannelConfig
from duebell.domain.limits import CALL_LIMIT_S
from duebell.domain.providers.calls import CallTurn, Script
from duebell.domain.providers.provider import (
    InboundText,
    Lookup,
    NotTaken,
    OutboundMessage,
    ProviderEvent,
    Receipt,
    SendResult,
)
from duebell.domain.providers.vendors import VENDORS, Vendor
from duebell.ports import Dependencies, Secret
from duebell.providers.http import Http


class Callback(NamedTuple):
    """A request to /hooks/NAME."""

    url: str  # the public one, with its query
    headers: Mapping[str, str]  # in lower case
    body: str


class CallbackAnswer(NamedTuple):
    events: list[ProviderEvent]
    xml: str | None = None  # for a vendor that expects a body back
    turn: CallTurn | None = None  # The answer to this is a script.


class Forged(Exception):
    """The callback does not bear the signature of our account."""


class Adapter(ABC):
    """A `ports.Provider`. It overrides whichever ways of reporting its vendor has."""

    SECRET_FORM = "one token without spaces"

    def __init__(
        self, deps: Dependencies, settings: ChannelConfig, limit_s: float = CALL_LIMIT_S
    ) -> None:
        self._deps, self._settings, self._limit_s = deps, settings, limit_s
        self._http, self._now = Http(limit_s), deps.runtime.now

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def send(self, message: OutboundMessage) -> SendResult: ...

    def look_up(self, question: Lookup) -> Receipt | NotTaken | None:
        return None

    def answers(self) -> bool:
        return False

    def replies(self, since: float, until: float) -> Iterator[list[InboundText]]:
        return iter(())

    @staticmethod
    def is_usable(secret: str) -> bool:
        """Whether it has the right form. The vendor is not asked."""
        return bool(re.fullmatch(r"[!-~]+", secret))

    def read_callback(self, callback: Callback) -> CallbackAnswer:
        raise Forged

    def write_script(self, turn: CallTurn, script: Script) -> str | None:
        """As the XML that the vendor expects."""
        return None

    @staticmethod
    def read_event(message: str) -> list[ProviderEvent]:
        """Nothing for another vendor's message, or a malformed one: no retry would fix it."""
        return []

    @cached_property
    def _secret(self) -> Secret:
        return self._deps.secret(self._settings.secret or "")

    def _seconds_left(self, message: OutboundMessage, *, least: int, most: int) -> int:
        """How long the vendor may hold it. A value outside its range would be refused."""
        return int(max(least, min(most, message.deliver_by - self._now())))


def adapter_of(vendor: Vendor) -> type[Adapter]:
    adapter: type[Adapter] = resolve_name(f"{__package__}.{vendor.adapter}")
    return adapter


def connect(deps: Dependencies, settings: ChannelConfig) -> Adapter:
    return adapter_of(settings.vendor)(deps, settings)


def read_event(message: str) -> list[ProviderEvent]:
    vendors = (vendor for vendor in VENDORS.values() if vendor.reports_by == "topic")
    return [event for vendor in vendors for event in adapter_of(vendor).read_event(message)]
