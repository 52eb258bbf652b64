"""Reads the providers' logs as the patients would read their phones."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from duebell_tools.simulator.family_practice.model import FamilyPractice
from duebell_tools.simulator.family_practice.truth import Facts, Records
from duebell_tools.simulator.provider import ProviderCall

_CLOCK = re.compile(r"(\d+):(\d\d)(?:\s*([ap])\.?\s?m\.?)?(?:\s+([A-Z]{3}))?", re.IGNORECASE)
_SENDING_S = 15  # from a sender's last look at the visit to its call, unless it freezes


@dataclass(frozen=True)
class Line:
    """What one message said of one visit."""

    call: ProviderCall
    template: str
    visit: str
    facts: Facts
    has_arrived: bool
    receipt_at: float  # when duebell heard of that, which may be never
    records: list[Records]  # those that its sender may have read, and by which it is true

    @property
    def to(self) -> str:
        return self.call.message.to

    @property
    def text(self) -> str:
        return self.call.message.content.text

    @property
    def is_shared(self) -> bool:
        return self.text.count("visit=") > 1

    def __str__(self) -> str:
        return f"{self.template} for {self.visit} to {self.to}"


def read_lines(practice: FamilyPractice) -> list[Line]:
    """In the order in which they arrived."""
    calls = [call for vendor in practice.cloud.vendors.values() for call in vendor.calls]
    calls.sort(key=lambda call: call.arrived_at)
    return [line for call in calls for line in _lines_in(practice, call)]


def read_time(words: str) -> str:
    """As "14:30", with its zone's initial if that is named. Empty if there is no time."""
    if not (found := _CLOCK.search(words)):
        return ""
    hour, minute, half, zone = found.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    return f"{hours:02}:{minute} {zone[:1]}".strip()


def _lines_in(practice: FamilyPractice, call: ProviderCall) -> Iterator[Line]:
    for words in call.message.content.text.splitlines():
        labelled = dict(re.findall(r"(\w+)=([^;]*);", words))
        id = labelled.pop("visit")
        facts = {fact: _read(fact, value) for fact, value in labelled.items()}
        true_by = [
            records
            for records in _records_during(practice.system.history, call)
            if (visit := records.visits.get(id))
            and visit.status != "Cancelled"
            and not visit.untrue(facts)
        ]
        receipt_at = practice.receipts.heard_at.get(call.message.claim, math.inf)
        has_arrived = practice.receipts.arrived(call)
        yield Line(call, words.split()[0], id, facts, has_arrived, receipt_at, true_by)


def _read(fact: str, words: str) -> str:
    if fact == "day":  # Every visit is in March.
        return str(int(re.sub(r"\D", "", words)))
    return read_time(words) if fact == "time" else words.removesuffix(" Clinic")


def _records_during(history: list[Records], call: ProviderCall) -> Iterator[Records]:
    since = call.left_at - _SENDING_S - call.caller.frozen_s
    for records, following in pairwise([*history, Records(math.inf, math.inf)]):
        if records.began_at <= call.left_at and following.ended_at >= since:
            yield records
