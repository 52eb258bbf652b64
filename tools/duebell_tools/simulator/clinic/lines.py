"""What one message says, read as a patient would read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from duebell.domain.providers.provider import OutboundMessage
from duebell_tools.simulator.clinic.truth import TimeAndSite
from duebell_tools.simulator.provider import ProviderCall

FOLLOW_UPS = {"missed": "no-show", "thanks": "arrived"}  # the outcome that each template is for


@dataclass(frozen=True)
class Heard:
    """One line of a message, about one visit."""

    call: ProviderCall
    template: str
    visit: str
    patient: int
    slot: TimeAndSite

    @property
    def says(self) -> TimeAndSite | None:
        """None if it says that the visit is off."""
        return None if self.template in ("cancelled", "closed") else self.slot

    @property
    def is_follow_up(self) -> bool:
        return self.template in FOLLOW_UPS


def kind_of(call: ProviderCall) -> str:
    """Its template. A "dose" and an "answer" are about no visit."""
    return call.message.content.text.partition(" ")[0]


def is_about(message: OutboundMessage, source: str) -> bool:
    """A family's text has the id of only one of its reminders."""
    text = message.content.text if message.content else ""
    return message.id.startswith(f"{source}.") or f" {source}/" in text


def lines_in(call: ProviderCall) -> Iterator[Heard]:
    """Those that come before their visit. A follow-up tells nobody when to come."""
    return (each for each in all_lines_in(call) if not each.is_follow_up)


def all_lines_in(call: ProviderCall) -> Iterator[Heard]:
    is_about_visits = kind_of(call) not in ("dose", "answer")
    for line in call.message.content.text.splitlines() if is_about_visits else ():
        template, reference, site, wall, _ = line.split()
        visit, patient = reference.split("/")
        slot = TimeAndSite.at(datetime.fromisoformat(wall), site)
        yield Heard(call, template, visit, int(patient), slot)
