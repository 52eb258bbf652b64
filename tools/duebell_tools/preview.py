"""Shows what an import would schedule, by running the real one on a table in memory."""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple
from zoneinfo import ZoneInfo

from duebell.config.model import Config
from duebell.content.messages import missing_details
from duebell.content.sms import segments
from duebell.content.templates import SAMPLE_LINKS
from duebell.domain.channels import TRAITS, Channel
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import Content
from duebell.domain.record import utc
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.reminders.transitions import MERGED
from duebell.domain.schedule.source import ATTENDANCE, Appointment, Series
from duebell.intake.planning import planner
from duebell.intake.planning.reconcile import reconcile
from duebell.operations.dispatcher import Dispatcher
from duebell.queries import read_recipient, source_of
from duebell.sending.blocked import Blocked, Stop
from duebell.sending.companions import find_companions
from duebell.sending.eligibility import Eligible, check_eligibility, recipient_for, zone_of
from duebell.sending.message import Draft, draft_message, render_message
from duebell_tools.preview_store import PreviewStore
from duebell_tools.simulator.offline import StillRuntime, offline


@dataclass(kw_only=True, slots=True)
class PreviewLine:
    """It keeps no record, because a large file has a hundred thousand lines."""

    id: str
    recipient: str
    channel: Channel  # the one that would really be used
    template: str
    send_at: float
    expires_at: float
    appointment: str
    zone: ZoneInfo  # the patient's
    language: str
    to: str
    blocked: str  # why nothing would go
    content: Content | None
    goes_with: str  # the reminder in whose message it goes
    segments: int  # if it is a text of its own
    locations: tuple[str, ...]  # of the visits in its message
    names: str  # of their patients, clinicians and types

    @property
    def words(self) -> str:
        return self.content.text if self.content and not (self.blocked or self.goes_with) else ""

    def as_json(self) -> dict[str, object]:
        line = {"id": self.id, "recipient": self.recipient}
        line |= {"channel": self.channel, "template": self.template}
        line |= {"send_at": utc(self.send_at), "expires_at": utc(self.expires_at)}
        known = {"appointment": self.appointment, "to": self.to, "blocked": self.blocked}
        known |= {"goes_with": self.goes_with}
        content = vars(self.content) if self.content and not self.goes_with else {}
        more = known | content | {"segments": self.segments}
        return line | {name: value for name, value in more.items() if value}


@contextmanager
def rare_garbage_collection() -> Iterator[None]:
    """A preview keeps every row and line, so the collector would search them often and in vain."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class _Try(NamedTuple):
    reminder: Reminder  # on one of its channels
    person: Recipient
    verdict: Eligible | Blocked
    blocked: str


class Preview:
    def __init__(self, config: Config, now: float, store: PreviewStore) -> None:
        self._now, self._runtime, self._store = now, StillRuntime(now), store
        self._deps = offline(config, self._runtime, store)
        self._messages: dict[str, tuple[str, Content | None]] = {}  # by companion's id
        self.call = Dispatcher(self._deps, "act")

    def appointments(self) -> Counter[str]:
        """By state, or "past", "arrived" or "no-show"."""

        def kind_of(visit: Appointment) -> str:
            if visit.status in ATTENDANCE:
                return visit.status
            return (
                "past" if visit.state == "booked" and visit.start_at <= self._now else visit.state
            )

        return Counter(map(kind_of, self._store.all(Appointment)))

    def reminder_ids(self, until: float | None, series_until: float) -> list[str]:
        """Of those that are still to go, in order."""
        for series in self._store.all(Series):
            if series.state == "booked":
                longer = planner.extended(series, self._now, until or series_until)
                reconcile(self._deps, self._store.put(longer))

        def is_shown(reminder: Reminder) -> bool:
            last_at = until or (series_until if reminder.is_occurrence else reminder.send_at)
            return bool(reminder.work_list) and reminder.send_at <= last_at

        shown = filter(is_shown, self._store.all(Reminder))
        return [id for _, id in sorted((each.send_at, each.id) for each in shown)]

    def lines(self, ids: Iterable[str]) -> Iterator[PreviewLine]:
        for reminder in filter(None, (self._store.get(Reminder, id) for id in ids)):
            self._runtime.at = max(self._now, reminder.send_at)  # as its sender would see it
            if (line := self._describe(reminder)).blocked != MERGED:
                yield line

    def _describe(self, planned: Reminder) -> PreviewLine:
        config = self._deps.config
        reminder, person, verdict, blocked = self._best_try(planned)
        source = (
            verdict.source if isinstance(verdict, Eligible) else source_of(self._store, planned)
        )
        address = person.address_on(reminder.channel)
        parts = [Eligible(reminder, person, source, address, reminder.expires_at)]
        if reminder.id in self._messages:
            goes_with, content = self._messages[reminder.id]
        else:
            if isinstance(verdict, Eligible) and not blocked:
                parts += self._companions(verdict)
            goes_with, content = "", render_message(config, parts, SAMPLE_LINKS)
            self._messages |= {each.reminder.id: (reminder.id, content) for each in parts[1:]}
        is_text = TRAITS[reminder.channel].has_segments and not goes_with
        visits = [part.source for part in parts if isinstance(part.source, Appointment)]
        names = [name for part in parts for name in part.recipient.names.values()]
        names += [each for visit in visits for each in (visit.clinician, visit.type)]
        return PreviewLine(
            id=reminder.id,
            recipient=reminder.recipient,
            channel=reminder.channel,
            template=reminder.template,
            send_at=reminder.send_at,
            expires_at=reminder.expires_at,
            appointment=source.id if isinstance(source, Appointment) else "",
            zone=zone_of(config, person, source),
            language=person.language,
            to=address.value if address and not blocked else "",
            blocked=blocked,
            content=content,
            goes_with=goes_with,
            segments=segments(content.text) if content and is_text else 0,
            locations=tuple(visit.location for visit in visits),
            names=" ".join(filter(None, names)),
        )

    def _best_try(self, planned: Reminder) -> _Try:
        """On the first of its channels that would be used."""
        tries = []
        for channel in (planned.channel, *planned.fallbacks):
            reminder = planned if channel == planned.channel else replace(planned, channel=channel)
            tries.append(self._try(reminder))
            if tries[-1].blocked in ("", MERGED):
                return tries[-1]
        # Where nothing would go, any other reason says more than a missing address.
        return min(tries, key=lambda each: each.blocked == "no-address")

    def _try(self, reminder: Reminder) -> _Try:
        verdict = check_eligibility(self._deps, reminder)
        if isinstance(verdict, Eligible):
            person = verdict.recipient
        else:
            person = read_recipient(self._store, reminder.recipient_key)
            person = recipient_for(self._deps, reminder, person, source_of(self._store, reminder))
        if isinstance(verdict, Stop):
            return _Try(reminder, person, verdict, verdict.reason)
        has_own_addresses = self._deps.config.channels[reminder.channel].provider == "webhook"
        has_address = has_own_addresses or person.address_on(reminder.channel)
        if not has_address:
            return _Try(reminder, person, verdict, "no-address")
        visit, config = getattr(verdict, "source", None), self._deps.config
        lacks_detail = isinstance(visit, Appointment) and missing_details(
            config, reminder.template, reminder.channel, visit, person
        )
        return _Try(reminder, person, verdict, "missing-detail" if lacks_detail else "")

    def _companions(self, first: Eligible) -> list[Eligible]:
        if not find_companions(self._deps, first):  # most go alone, and need no draft
            return []
        draft = draft_message(self._deps, first.reminder)
        parts = draft.parts[1:] if isinstance(draft, Draft) else []
        return [each for each in parts if each.reminder.id not in self._messages]
