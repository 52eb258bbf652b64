"""Reads the providers' logs as the patients would read their phones."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from duebell.domain.transitions import HISTORY_LIMIT
from duebell_tools.simulator.clinic.model import ModelClinic
from duebell_tools.simulator.clinic.truth import ZONES, TimeAndSite
from duebell_tools.simulator.provider import ProviderCall

AMPLE_S = 900  # for duebell to act, whatever crashes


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


def read_messages(clinic: ModelClinic) -> tuple[list[Heard], list[ProviderCall]]:
    """Those about visits, in order, and the doses."""
    calls = [call for vendor in clinic.cloud.vendors.values() for call in vendor.calls]
    calls.sort(key=lambda call: call.arrived_at)
    doses = [call for call in calls if call.message.content.text.startswith("dose ")]
    return [line for call in calls if call not in doses for line in _lines(call)], doses


def crashes_in(clinic: ModelClinic, visit: str) -> int:
    """Sends that died after their claim, and so may have gone for all that duebell knows."""
    own = clinic.reminders_of(f"appointment/{visit}")
    return len({r.id for r in own if any(event.reason == "lease-ended" for event in r.history)})


def was_often_given_back(clinic: ModelClinic, visit: str) -> bool:
    """Three times, since the table was too slow. A history that was cut may hide as many."""
    own = [each.history for each in clinic.reminders_of(f"appointment/{visit}")]
    times = {event.at for history in own for event in history if event.reason == "not-called"}
    is_cut = any(len(history) == HISTORY_LIMIT for history in own)
    return clinic.has_delays and (len(times) >= 3 or is_cut)


def _lines(call: ProviderCall) -> Iterator[Heard]:
    for line in call.message.content.text.splitlines():
        template, reference, site, wall, _ = line.split()
        visit, patient = reference.split("/")
        start = datetime.fromisoformat(wall).replace(tzinfo=ZONES[site])
        yield Heard(call, template, visit, int(patient), TimeAndSite(int(start.timestamp()), site))
