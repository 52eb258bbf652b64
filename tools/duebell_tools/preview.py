"""Shows what an import would schedule, by running the real one on a table in memory."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from duebell.config.model import Config
from duebell.content.sms import segments
from duebell.content.templates import SAMPLE_LINKS
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import Content
from duebell.domain.record import utc
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.reminders.transitions import MERGED
from duebell.domain.schedule.source import Appointment, Series
from duebell.intake.planning import planner
from duebell.intake.planning.reconcile import reconcile
from duebell.operations.dispatcher import Dispatcher
from duebell.queries import read_recipient, source_of
from duebell.sending.blocked import Stop
from duebell.sending.eligibility import Eligible, check_eligibility
from duebell.sending.message import Draft, draft_message, render_message
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore


@dataclass(frozen=True, kw_only=True)
class PreviewLine:
    reminder: Reminder  # on the channel that would really be used
    appointment: str
    zone: ZoneInfo  # the patient's
    to: str
    blocked: str  # why nothing would go
    content: Content | None
    goes_with: str = ""  # the reminder in whose message it goes
    parts: tuple[Eligible, ...] = ()  # the reminders in its message, its own first

    @property
    def segments(self) -> int:
        is_text = self.reminder.channel == "sms" and not self.goes_with
        return segments(self.content.text) if self.content and is_text else 0

    def as_json(self) -> dict[str, object]:
        r = self.reminder
        line = {"id": r.id, "recipient": r.recipient, "channel": r.channel, "template": r.template}
        line |= {"send_at": utc(r.send_at), "expires_at": utc(r.expires_at)}
        known = {"appointment": self.appointment, "to": self.to, "blocked": self.blocked}
        known |= {"goes_with": self.goes_with}
        content = vars(self.content) if self.content and not self.goes_with else {}
        more = known | content | {"segments": self.segments}
        return line | {name: value for name, value in more.items() if value}


class Preview:
    def __init__(self, config: Config, now: float, store: MemoryStore) -> None:
        self._now, self._runtime, self._store = now, StillRuntime(now), store
        self._deps = offline(config, self._runtime, store)
        self._messages: dict[str, tuple[str, Content | None]] = {}  # by companion's id
        self.call = Dispatcher(self._deps, "act")

    def appointments(self) -> Counter[str]:
        """By state, or "past"."""
        return Counter(
            "past" if visit.state == "booked" and visit.start_at <= self._now else visit.state
            for visit in self._store.all(Appointment)
        )

    def reminders(self, until: float | None, series_until: float) -> Iterator[PreviewLine]:
        for series in self._store.all(Series):
            if series.state == "booked":
                longer = planner.extended(series, self._now, until or series_until)
                reconcile(self._deps, self._store.put(longer))
        for reminder in sorted(self._store.all(Reminder), key=lambda r: (r.send_at, r.id)):
            last_at = until or (series_until if reminder.is_occurrence else None)
            if reminder.work_list and reminder.send_at <= (last_at or reminder.send_at):
                self._runtime.at = max(self._now, reminder.send_at)  # as its sender would see it
                if (line := self._describe(reminder)).blocked != MERGED:
                    yield line

    def _describe(self, planned: Reminder) -> PreviewLine:
        config, source = self._deps.config, source_of(self._store, planned)
        person = read_recipient(self._store, planned.recipient_key)
        tries = [replace(planned, channel=each) for each in (planned.channel, *planned.fallbacks)]
        blocks = [self._why_not(each, person) for each in tries]
        # Where nothing would go, any other reason says more than a missing address.
        best = min(
            range(len(tries)),
            key=lambda n: (blocks[n] not in ("", MERGED), blocks[n] == "no-address"),
        )
        reminder, address = tries[best], person.addresses.get(tries[best].channel)
        own = Eligible(reminder, person, source, address, reminder.expires_at)
        parts = [own]
        if reminder.id in self._messages:
            goes_with, content = self._messages[reminder.id]
        else:
            parts += [] if blocks[best] else self._companions(own)
            goes_with, content = "", render_message(config, parts, SAMPLE_LINKS)
            self._messages |= {each.reminder.id: (reminder.id, content) for each in parts[1:]}
        return PreviewLine(
            reminder=reminder,
            appointment=source.id if isinstance(source, Appointment) else "",
            zone=ZoneInfo(person.timezone or (source.timezone if source else config.timezone)),
            to=address.value if address and not blocks[best] else "",
            blocked=blocks[best],
            content=content,
            goes_with=goes_with,
            parts=tuple(parts),
        )

    def _companions(self, first: Eligible) -> list[Eligible]:
        draft = draft_message(self._deps, first.reminder)
        parts = draft.parts[1:] if isinstance(draft, Draft) else []
        return [each for each in parts if each.reminder.id not in self._messages]

    def _why_not(self, reminder: Reminder, person: Recipient) -> str:
        if isinstance(verdict := check_eligibility(self._deps, reminder), Stop):
            return verdict.reason
        has_own_addresses = self._deps.config.channels[reminder.channel].provider == "webhook"
        return "" if has_own_addresses or reminder.channel in person.addresses else "no-address"
