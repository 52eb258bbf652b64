"""Reads all that has passed between the clinic and one phone, as far as the viewer may see it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from duebell import table
from duebell.addressing import phones_in_use
from duebell.desk.visibility import is_in, sees, sees_patient, sees_reply, sees_visit
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients.consent import Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import DAY_S
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import ANSWER_PREFIX, Reminder
from duebell.domain.replies.reply import PatientReply
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.schedule.source import Appointment
from duebell.domain.staff import Audience, narrowest
from duebell.ports import Dependencies
from duebell.privacy.audiences import audiences_of
from duebell.privacy.confidential import hidden_from
from duebell.privacy.former_holders import people_at
from duebell.queries import owned_by, reminders_of


class Part(NamedTuple):
    """What one text said to one patient, about one visit or none."""

    notice: Notice
    reminder: Reminder
    person: Recipient
    visit: Appointment | None


@dataclass(frozen=True)
class Conversation:
    """Each part is read when it is first asked for."""

    deps: Dependencies
    phone_key: str

    @property
    def is_visible(self) -> bool:
        return bool(self.people or self.replies)

    @cached_property
    def everybody(self) -> list[Recipient]:
        """Those who have the phone or once had it, at any site."""
        return people_at(self.deps, self.phone_key)

    @cached_property
    def people(self) -> list[Recipient]:
        return [each for each in self.everybody if sees_patient(self.deps, each)]

    @cached_property
    def holders(self) -> list[Recipient]:
        """Those of `people` who are still reached at it."""
        return [
            p for p in self.people if self.phone_key in [a.key for a in phones_in_use(self.deps, p)]
        ]

    @cached_property
    def consent(self) -> Consent:
        return self.deps.store.get(Consent, self.phone_key) or Consent(id=self.phone_key)

    @cached_property
    def replies(self) -> list[PatientReply]:
        """Oldest first."""
        owners = [key for each in self.everybody for key in each.chart_keys]
        store, phone_key = self.deps.store, self.phone_key
        found = (r for owner in (phone_key, *owners) for r in owned_by(store, PatientReply, owner))
        own = (r for r in found if r.phone_key == phone_key and sees_reply(self.deps, r))
        return sorted(own, key=lambda reply: reply.at)

    @cached_property
    def staff_texts(self) -> list[StaffText]:
        found = owned_by(self.deps.store, StaffText, self.phone_key)
        return [each for each in found if sees(self.deps, each.shown_to)]

    @cached_property
    def visits(self) -> dict[str, Appointment]:
        """Those that it was texted about, and that it may lead to."""
        deps = self.deps
        ids = (table.id_in(each.reminder.source) for each in self._parts if each.notice.quote)
        found = [v for v in deps.store.get_many(Appointment, ids).values() if sees_visit(deps, v)]
        hidden = hidden_from(deps, self.phone_key, self.everybody, found)
        return {visit.id: visit for visit in found if visit.id not in hidden}

    def audiences_from(self, location: str) -> tuple[Audience, ...]:
        """Who may read what is written here: this site, if the patient is its, or else theirs."""
        every = (to for each in self.people for to in audiences_of(self.deps, each))
        own = [each for each in every if is_in(self.deps, each)]
        here = [each for each in own if each.site == location]
        return narrowest(here or own or [Audience(location)] * bool(location))

    def texts(self) -> Iterator[tuple[list[Part], bool]]:
        """The parts of each automatic text that may be shown, and whether those are all of it."""
        by_claim: dict[str, list[Part]] = {}
        answered = {f"{ANSWER_PREFIX}{reply.id}" for reply in self.replies}
        for part in self._parts:
            reminder, visit = part.reminder, self.visits.get(table.id_in(part.reminder.source))
            if reminder.is_about_a_visit and visit:
                by_claim.setdefault(part.notice.claim, []).append(part._replace(visit=visit))
            elif reminder.id in answered or not (reminder.is_about_a_visit or reminder.is_answer):
                by_claim.setdefault(part.notice.claim, []).append(part)
        for parts in by_claim.values():
            # The reminder whose message it was comes first. Its notice names the others.
            parts.sort(key=lambda each: not each.notice.companions)
            yield parts, len(parts) == 1 + len(parts[0].notice.companions)

    @cached_property
    def _parts(self) -> list[Part]:
        since = self.deps.runtime.now() - self.deps.config.retention.replies_days * DAY_S
        return [
            Part(notice, reminder, person, None)
            for person in self.people
            for reminder in reminders_of(self.deps.store, person)
            for notice in reminder.notices
            if notice.channel == REPLY_CHANNEL and notice.at > since
            if notice.was_sent_to(self.phone, self.phone_key)
        ]

    @cached_property
    def phone(self) -> str:
        """Empty if nothing has the number any more."""
        known = (a.value for p in self.people for a in p.all_addresses if a.key == self.phone_key)
        return next(known, "") or next((r.phone for r in self.replies if r.phone), "")
