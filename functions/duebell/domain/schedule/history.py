"""What a patient has been told about one visit, and so whether a correction is owed."""

from collections.abc import Collection, Iterable
from functools import cached_property

from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.notices import VISIT_FACT, Notice
from duebell.domain.reminders.plans import MERGE_S
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.reminders.transitions import BY_OPERATOR
from duebell.domain.schedule.source import Answer, Appointment, PlannedReminder


class VisitHistory:
    def __init__(
        self,
        visit: Appointment,
        person: Recipient,
        reminders: Iterable[Reminder],
        rehearsing: Collection[str] = (),
        *,
        has_wrong_number: bool = False,
    ) -> None:
        """On the channels in `rehearsing`, what a sandbox took counts as heard."""
        self.visit, self.person, self._rehearsing = visit, person, rehearsing
        self.has_wrong_number = has_wrong_number
        self.reminders = {each.id: each for each in reminders if self.is_theirs(each.recipient_key)}
        self.calls = [call for call in visit.calls if self.is_theirs(call.recipient_key)]
        self._truth = visit.quote

    def is_theirs(self, recipient_key: str) -> bool:
        """Whether the key is this patient's. The visit may once have been somebody else's."""
        return recipient_key in (self.person.id, *self.person.merged_from)

    @cached_property
    def notices(self) -> list[Notice]:
        """The notices of the patient's reminders for this visit, oldest first."""
        found = (notice for each in self.reminders.values() for notice in each.notices)
        real = (each for each in found if not each.is_rehearsal or each.channel in self._rehearsing)
        return sorted(real, key=lambda notice: notice.at)

    @cached_property
    def heard(self) -> list[Notice]:
        """The notices of the messages that arrived, or may have."""
        return [notice for notice in self.notices if notice.may_have_arrived]

    @cached_property
    def told(self) -> list[Notice]:
        """The messages that may have arrived and the front desk's calls, oldest first."""
        calls = (call.notice for call in self.calls if call.quote)
        return sorted((*self.heard, *calls), key=lambda notice: notice.at)

    @cached_property
    def answered(self) -> Notice | None:
        """The message that their response is to. If that never came, it is to the one before."""
        if not (response := self.visit.response):
            return None
        own = (n for n in self.heard if n.channel == response.by and n.at <= response.message_at)
        last = max(own, key=lambda notice: notice.at, default=None)
        is_theirs = last and not self.went_astray(last)
        return last if last and is_theirs and VISIT_FACT not in self.untrue_facts(last) else None

    @property
    def answer(self) -> Answer | None:
        response = self.visit.response
        if not response or self.visit.is_called_off:
            return None
        return response.answer if self.answered or response.by == "desk" else None

    def is_spared(self, step: PlannedReminder) -> bool:
        """Whether the step is skipped, as the patient confirmed and believes nothing untrue."""
        return (
            step.unless_confirmed
            and self.answer == "confirmed"
            and not self.misleading(needs_proof=True)
        )

    def untrue_facts(self, notice: Notice) -> set[str]:
        if not (quote := notice.quote):
            return set()
        quote = quote if quote.timezone else quote._replace(location=self.visit.assumed_site)
        return quote.untrue_facts(self._truth)

    def went_astray(self, notice: Notice) -> bool:
        """Whoever has the phone on file says that it is not the patient's."""
        return self.has_wrong_number and notice.channel == "sms" and not notice.is_call

    def went_to_them(self, notice: Notice) -> bool:
        """Whether the message went to an address that is still the patient's.

        A push always counts, because its token changes while the device stays the same.
        """
        if self.went_astray(notice):
            return False
        if notice.channel == "push" or not notice.to:  # a webhook may know better than duebell
            return True
        if not (address := self.person.addresses.get(notice.channel)):
            return False
        return notice.was_sent_to(address.value, address.key)

    def misleading(self, *, needs_proof: bool) -> dict[Notice, set[str]]:
        """Each message, with its untrue facts that no later one has put right. Oldest first."""
        found: dict[Notice, set[str]] = {}
        for notice in self.told:
            untrue = self.untrue_facts(notice)
            # A call that is marked as done may have been a voicemail, so a correction still goes.
            is_enough = notice.has_arrived if needs_proof else not notice.is_call
            counts = is_enough and self.went_to_them(notice)
            if notice.quote and counts and VISIT_FACT not in untrue:
                found = {
                    old: facts - (notice.quote.stated - untrue) for old, facts in found.items()
                }
            found[notice] = untrue
        return {notice: facts for notice, facts in found.items() if facts}

    def would_correct(self, facts: Iterable[str]) -> bool:
        """Whether a true message with these facts would put something right."""
        stated = {VISIT_FACT, *facts}
        return any(stated & wrong for wrong in self.misleading(needs_proof=False).values())

    def is_owed(self, correction: PlannedReminder, facts: Iterable[str], now: float) -> bool:
        """`facts` are those in its template. The correction must not be among the reminders."""
        match correction.purpose:
            case "closed":
                return self.would_correct(()) or not any(map(self.went_to_them, self.heard))
            case "repeat":
                is_needed = self.would_correct(facts) or self._has_untried_address(correction)
                return is_needed and self._is_latest_step(correction, now)
        return self.would_correct(facts)

    def _is_latest_step(self, repeat: PlannedReminder, now: float) -> bool:
        """The step that it repeats has had its turn, and no other is about to go."""
        for step in self.visit.steps:
            reminder = self.reminders.get(step.id)
            if (
                reminder
                and reminder.is_on_its_way
                and reminder.send_at <= max(now, repeat.send_at) + MERGE_S
            ):
                return False
            has_passed = step.is_late or step.send_at <= now or (reminder and reminder.notices)
            if step.step == repeat.step and not has_passed:
                return False
        return True

    def _has_untried_address(self, correction: PlannedReminder) -> bool:
        """Nothing true has gone to where they are reached now, and staff have not forbidden it."""
        theirs = filter(self.went_to_them, self.notices)
        true = [each for each in theirs if VISIT_FACT not in self.untrue_facts(each)]
        is_forbidden = any(each.withdrawn == BY_OPERATOR for each in self.reminders.values())
        if is_forbidden or any(each.may_have_arrived for each in true):
            return False
        reachable = self.person.addresses.keys() & set(correction.channels)
        return bool(reachable - {each.channel for each in true})
