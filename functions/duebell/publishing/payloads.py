"""What is posted for an event in each format, and whether the receiver's reply accepts it."""

import json
from typing import Protocol

from duebell.config.model import Config
from duebell.domain.record import utc
from duebell.domain.schedule.source import Appointment
from duebell.domain.schedule.write_backs import write_back_of
from duebell.formats.hl7.writer import refusal_in, siu
from duebell.ports import Dependencies, NotReady
from duebell.publishing.events import SOURCE, VISIT_UPDATES, ClinicEvent


class PayloadFormat(Protocol):
    def carries(self, event: ClinicEvent) -> bool: ...

    def body(self, deps: Dependencies, event: ClinicEvent) -> str | None:
        """It is None if there is nothing to say any more. Raises NotReady if not yet."""

    def headers(self, secret: str) -> dict[str, str]: ...

    def refusal(self, event: ClinicEvent, reply: bytes) -> str | None:
        """It gives a code that is safe to log, if the body of a 2xx turns the event down."""


class Json:
    def carries(self, event: ClinicEvent) -> bool:
        return True

    def body(self, deps: Dependencies, event: ClinicEvent) -> str:
        data = event.detail(deps.config.name)
        return json.dumps({"type": f"{SOURCE}.{event.type}", "timestamp": event.at, "data": data})

    def headers(self, secret: str) -> dict[str, str]:
        return {"Content-Type": "application/json"}

    def refusal(self, event: ClinicEvent, reply: bytes) -> None:
        return None


class Hl7:
    """An engine applies messages as they come, and a retry can come days late.

    So an event is only the occasion for a message, which says how the visit stands when it is sent.
    """

    def carries(self, event: ClinicEvent) -> bool:
        """A move is the record system's own doing, so it needs no message."""
        return event.type in VISIT_UPDATES and event.references.get("reason") != "moved"

    def body(self, deps: Dependencies, event: ClinicEvent) -> str | None:
        now = deps.runtime.now()
        visit = deps.store.get(Appointment, event.references["appointment"])
        if visit and visit.hold and visit.start_at > now:
            raise NotReady("visit-held")
        if not (visit and (news := write_back_of(visit)) and visit.start_at > now):
            return None  # It could undo a cancellation or a check-in.
        about = event.references
        is_theirs = about.get("recipient") in (visit.recipient, visit.first_recipient)
        is_same = is_theirs and about.get("start") == utc(visit.start_at)
        # An engine applies an S15 unasked, so not even a sandbox's closure may give one.
        is_due = is_same and (news.kind != "closed" or deps.config.is_live_at(visit.location))
        return siu(deps.config, visit, news.kind, event.id, now) if is_due else None

    def headers(self, secret: str) -> dict[str, str]:
        """Few engines can check a signature without a script, but all can check a token."""
        return {
            "Content-Type": "x-application/hl7-v2+er7; charset=utf-8",
            "Authorization": f"Bearer {secret.split()[0]}",
        }

    def refusal(self, event: ClinicEvent, reply: bytes) -> str | None:
        return refusal_in(reply.decode("utf-8-sig", "replace"), event.id)


def format_of(config: Config) -> PayloadFormat:
    return Hl7() if config.events.format == "hl7" else Json()
