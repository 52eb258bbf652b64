"""Told or listed, where a message counts only for the facts that it printed."""

import re
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter

from duebell_tools.simulator.family_practice.address_checks import (
    addresses_given_for,
    may_lack_a_private_address,
    private_addresses,
)
from duebell_tools.simulator.family_practice.desk import DeskRound
from duebell_tools.simulator.family_practice.messages import Line, read_time
from duebell_tools.simulator.family_practice.model import FamilyPractice
from duebell_tools.simulator.family_practice.settings import STEP_MINUTES
from duebell_tools.simulator.family_practice.truth import Facts, Records, Visit

_NIGHT_S = 12 * 3600  # Quiet hours, and then time to spare.


def check_told(practice: FamilyPractice, lines: list[Line]) -> Iterator[str]:
    for id in practice.system.visits:
        own = [line for line in lines if line.visit == id]
        yield from _check_it_said(practice, id, own)
        yield from _check_corrections(practice, id, own)
        for line in own:
            yield from _check_line(practice, line)
    for read in practice.desk.rounds:
        for visit in read.coming:
            sent = [x for x in lines if x.visit == visit.id and x.call.arrived_at <= read.ended_at]
            yield from _check_told_or_listed(practice, read, visit, sent)
            if visit.lacks_video_url:
                yield from _check_missing_detail(practice, read, visit, sent)


def _check_line(practice: FamilyPractice, line: Line) -> Iterator[str]:
    if not line.records:
        yield f"never stale: {line} said {line.facts} when that was not so"
        return
    visits = [records.visits[line.visit] for records in line.records]
    if re.fullmatch(r"\d+:\d+", line.facts.get("time", "")) and all(map(_is_far_away, visits)):
        yield f"zone: {line} gave a time on another clock, and did not name it"
    if line.template == "soon" and all(_is_confirmed(practice, x, line) for x in line.records):
        yield f"confirmed: {line} went to a patient who had confirmed"


def _check_told_or_listed(
    practice: FamilyPractice, read: DeskRound, visit: Visit, sent: list[Line]
) -> Iterator[str]:
    arrived, listed = [line for line in sent if line.has_arrived], read.listed.get(visit.id)
    if not listed:
        spoken = _spoken(practice, visit.id, read.began_at)
        printed = [(line.call.arrived_at, line.facts) for line in arrived]
        belief = _versions(practice, visit.id, read.records)[0].facts
        for _, facts in sorted(spoken + printed, key=itemgetter(0)):
            belief |= facts
        if practice.settings.has_one_kind_on_site and "video" not in (belief["kind"], visit.kind):
            del belief["kind"]
        if untrue := visit.untrue(belief):
            yield f"told or listed: {visit.id} is not listed, and its patient believes {untrue}"
        addresses = addresses_given_for(practice, read.records, visit)
        if not spoken and not any(line.to in addresses for line in arrived):
            yield f"told or listed: {visit.id} is not listed, and nothing has reached its patient"
    elif listed.reason != "no-private-address" and not (
        listed.reason == "missing-detail" and visit.lacks_video_url
    ):
        proofs = (x for x in arrived if x.receipt_at < read.began_at and x.records)
        if practice.settings.lists_phones:  # A guardian's row hides the patient's newer number.
            in_row = (*visit.patient.contact, *(visit.guardian.contact if visit.guardian else ()))
            proofs = (x for x in proofs if x.to in in_row)
        changed_at = _changed_at(practice, visit.id, read.records)
        current = (line for line in proofs if line.records[0].began_at >= changed_at)
        # duebell cannot read whether an `on_moved` says what kind of visit it is.
        kinds = {each.kind for each in _versions(practice, visit.id, read.records)}
        current = (line for line in current if line.template != "moved" or len(kinds) == 1)
        if any(line.facts.keys() == visit.facts.keys() for line in current):
            yield f"needless call: {visit.id} was told everything, and is listed as {listed.reason}"


def _check_missing_detail(
    practice: FamilyPractice, read: DeskRound, visit: Visit, sent: list[Line]
) -> Iterator[str]:
    addresses_of = private_addresses if visit.is_confidential else addresses_given_for
    channels = {"email" if "@" in x else "sms" for x in addresses_of(practice, read.records, visit)}
    if channels.isdisjoint(practice.settings.channels_of(visit.kind)):
        return  # No link could reach them anyway.
    listed = read.listed.get(visit.id)
    if listed and listed.reason == "no-private-address":
        return  # The address checks judge whether that is so.
    may_be_hidden = practice.settings.lists_phones and not (
        visit.guardian or any(visit.patient.contact)
    )
    if listed and listed.reason == "no-address" and may_be_hidden:
        return  # A list of phones hides the patient's own behind a guardian's, in other rows.
    was_called = any(x.visit.id == visit.id and x.at < read.began_at for x in practice.desk.calls)
    if not was_called and not (listed and "video_url" in listed.why):
        yield f"missing detail: the desk is not told that {visit.id} has no video_url"
    due_at = max(_due_at(visit, "early"), _changed_at(practice, visit.id, read.records))
    is_overdue = read.began_at > due_at + _NIGHT_S and not _may_have_crashed(practice, visit.id)
    # A graver reason for the call may come first, but the desk is told of this one until it calls.
    has_nowhere = was_called or (listed and "theirs alone" in listed.why)
    if is_overdue and not (sent or (has_nowhere and may_lack_a_private_address(practice, visit))):
        yield f"missing detail: {visit.id} got none of its other steps"


def _check_it_said(practice: FamilyPractice, id: str, own: list[Line]) -> Iterator[str]:
    """A family's text carries the id of only one of its reminders."""
    for shown in practice.desk.lookups[id]:
        said = re.search(r"It said (.*?)\.", shown.words)
        if not said or shown.state in ("sending", "unknown"):  # Its sender may never have called.
            continue
        claimed = _facts_in(said[1])
        texts = (line.facts for line in own if line.call.id == shown.id or line.is_shared)
        if not any(all(x.get(f, "").split()[:1] == [v] for f, v in claimed.items()) for x in texts):
            yield f"it said: no text for {id} said {said[1]}"


def _check_corrections(practice: FamilyPractice, id: str, own: list[Line]) -> Iterator[str]:
    """A step that falls due after the change is no correction, and may have the same words."""
    for earlier, line in pairwise(own):
        is_repeat = earlier.has_arrived and (earlier.to, earlier.text) == (line.to, line.text)
        if not (is_repeat and line.records) or _may_have_crashed(practice, id):
            continue
        visit = line.records[-1].visits[id]
        changed_at = _changed_at(practice, id, line.records[-1])
        if line.template == "moved" or _due_at(visit, line.template) < changed_at:
            yield f"same words: {line} repeated the message before it"


def _is_far_away(visit: Visit) -> bool:
    zone = visit.patient.zone
    return zone is not None and visit.start.astimezone(zone).hour != visit.start.hour


def _is_confirmed(practice: FamilyPractice, records: Records, line: Line) -> bool:
    """And the visit is as it always was, so that there is nothing to correct."""
    versions = _versions(practice, line.visit, records)
    return versions[-1].status == "Confirmed" and all(
        each.facts == versions[0].facts for each in versions
    )


def _may_have_crashed(practice: FamilyPractice, id: str) -> bool:
    """A message may have gone for all that duebell knows, though no provider had it."""
    return any(shown.state == "unknown" for shown in practice.desk.lookups[id])


def _spoken(practice: FamilyPractice, id: str, until: float) -> list[tuple[float, Facts]]:
    conversations = (*practice.desk.calls, *practice.confirmations)
    return [(at, visit.facts) for at, visit in conversations if visit.id == id and at < until]


def _versions(practice: FamilyPractice, id: str, last: Records) -> list[Visit]:
    history = practice.system.history
    return [x.visits[id] for x in history if id in x.visits and x.began_at <= last.began_at]


def _changed_at(practice: FamilyPractice, id: str, last: Records) -> float:
    """When the visit, or the way to reach its patient, last changed."""
    history = (each for each in practice.system.history if each.began_at <= last.began_at)
    return max(new.began_at for old, new in pairwise(history) if old.about(id) != new.about(id))


def _due_at(visit: Visit, step: str) -> float:
    return visit.start.timestamp() - 60 * STEP_MINUTES[step]


def _facts_in(words: str) -> Facts:
    """Of a phrase such as "Tue, Mar 2, 1:30 PM at North Clinic"."""
    day, site = re.search(r"Mar (\d+)", words), re.search(r"(\w+) Clinic", words)
    facts = {"day": day and day[1], "time": read_time(words)[:5], "site": site and site[1]}
    return {fact: value for fact, value in facts.items() if value}
