"""What a patient has been told about one visit, and so whether a correction is owed."""

from collections.abc import Collection, Iterable, Mapping, Set
from functools import cached_property
from itertools import takewhile

from duebell.domain.channels import PHONE, REPLY_CHANNEL, TRAITS
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.notices import (
    DAY,
    KIND,
    ON_OR_OFF,
    RECORD_SYSTEM,
    SLOT_FACTS,
    TIME,
    TIME_AND_SITE,
    Notice,
    Quote,
)
from duebell.domain.reminders.plans import MERGE_S
from duebell.domain.reminders.reminder import Reminder, State
from duebell.domain.reminders.transitions import BY_OPERATOR
from duebell.domain.schedule.source import Answer, Appointment, PlannedReminder


class VisitHistory:
    def __init__(
        self,
        visit: Appointment,
        person: Recipient,
        reminders: Iterable[Reminder],
        step_templates: Mapping[str, Set[str]],
        rehearsing: Collection[str] = (),
        *,
        has_wrong_number: bool = False,
    ) -> None:
        """`person` has only the addresses for this visit, and `step_templates` is by plan.

        On the channels in `rehearsing`, what a sandbox took counts as heard.
        """
        self._step_templates = step_templates
        self.visit, self.person, self._rehearsing = visit, person, rehearsing
        self.has_wrong_number = has_wrong_number
        # What went after a visit has told nobody to come to it.
        theirs = (r for r in reminders if self.is_theirs(r.recipient_key) and not r.is_follow_up)
        self.reminders = {each.id: each for each in theirs}
        self.calls = [call for call in visit.calls if self.is_theirs(call.recipient_key)]
        self._truth = visit.quote

    def is_theirs(self, recipient_key: str) -> bool:
        """Whether the key is this patient's. The visit may once have been somebody else's."""
        return recipient_key in self.person.chart_keys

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
    def lapsed(self) -> list[Notice]:
        """News of a booking stands in for a reminder only until one has been tried after it."""
        own = self.reminders.values()
        if not (notices := [n for r in own if r.purpose == "booked" for n in r.notices]):
            return []
        steps = filter(None, (self.reminders.get(step.id) for step in self.visit.steps))
        tried = (r for r in steps if not (r.is_on_its_way or r.state is State.CANCELLED))
        tried_at = max((each.history[-1].at for each in tried), default=0)
        return [
            n
            for n in notices
            if n.at <= tried_at or not (n.quote and n.quote.stated >= {DAY, TIME})
        ]

    @property
    def tries(self) -> int:
        """How many calls in a row have not reached them."""
        return len(list(takewhile(lambda call: not call.has_told, reversed(self.calls))))

    @cached_property
    def answered(self) -> Notice | None:
        """The message that their response is to. If that never came, it is to the one before."""
        if not (response := self.visit.response):
            return None
        if response.by == RECORD_SYSTEM:  # Somebody at the clinic has spoken to them.
            return Notice("", response.at, REPLY_CHANNEL, RECORD_SYSTEM)
        own = (n for n in self.heard if n.channel == response.by and n.at <= response.message_at)
        last = max(own, key=lambda notice: notice.at, default=None)
        return last if last and not self.went_astray(last) and self._is_current(last) else None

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
            and not (self.misleading(needs_proof=True) or self.unsaid)
        )

    def untrue_facts(self, notice: Notice) -> set[str]:
        if not (quote := notice.quote):
            return set()
        quote = quote if quote.timezone else quote._replace(location=self.visit.assumed_site)
        untrue = quote.untrue_facts(self._truth)
        is_of_another_kind = ON_OR_OFF not in untrue and self._is_of_another_kind(quote)
        return untrue | {KIND} if is_of_another_kind else untrue

    @cached_property
    def unsaid(self) -> set[str]:
        """What has changed since the booking, and is in no message or call that reached them."""
        if not self.visit.booked_as or self.visit.is_called_off:
            return set()
        booking = Notice("", 0, REPLY_CHANNEL, RECORD_SYSTEM, quote=self.visit.booked_as)
        changed = self.untrue_facts(booking)
        for notice in self.told:
            if notice.quote and (notice.has_arrived or notice == self.answered):
                changed -= self.overruled(booking, notice.quote) - self.untrue_facts(notice)
        return changed

    def went_astray(self, notice: Notice) -> bool:
        """Whoever has the phone on file says that it is not the patient's."""
        is_by_phone = TRAITS[notice.channel].address is PHONE and not notice.is_by_staff
        return self.has_wrong_number and is_by_phone

    def went_to_them(self, notice: Notice) -> bool:
        """Whether the message went to an address that is still the patient's.

        A push always counts, because its token changes while the device stays the same.
        """
        if self.went_astray(notice):
            return False
        if TRAITS[notice.channel].address.is_token or not notice.to:  # A webhook has its own.
            return True
        if not (address := self.person.address_on(notice.channel)):
            return False
        return notice.was_sent_to(address.value, address.key)

    def misleading(self, *, needs_proof: bool) -> dict[Notice, set[str]]:
        """Each message, with its untrue facts that no later one has put right. Oldest first."""
        found: dict[Notice, set[str]] = {}
        for notice in self.told:
            untrue = self.untrue_facts(notice)
            # A call leaves nothing in writing, so a correction still goes.
            is_enough = notice.has_arrived if needs_proof else not notice.is_by_staff
            counts = is_enough and self.went_to_them(notice)
            if notice.quote and counts and ON_OR_OFF not in untrue:
                found = {
                    old: facts - (self.overruled(old, notice.quote) - untrue)
                    for old, facts in found.items()
                }
            found[notice] = untrue
        return {notice: facts for notice, facts in found.items() if facts}

    def overruled(self, old: Notice, new: Quote) -> set[str]:
        """The facts of an old message on which a new one has the last word."""
        if not old.quote or new.has_words_of(old.quote):
            return set()
        step_templates = self._step_templates
        own = step_templates.get(new.plan, set()) - step_templates.get(old.quote.plan, set())
        is_call = not new.template
        says_kind = is_call or new.template in own or "type" in new.stated
        return new.stated | {KIND} if says_kind else new.stated

    def would_correct(self, message: Quote) -> bool:
        """Whether this true message would put something right."""
        misleading = self.misleading(needs_proof=False).items()
        return any(facts & self.overruled(old, message) for old, facts in misleading)

    def would_only_repeat(self, message: Quote) -> bool:
        """Whether their last message had these very words, and no later call contradicts them."""
        told = [
            n
            for n in self.told
            if not n.is_by_staff or self.untrue_facts(n) & self.overruled(n, message)
        ]
        return any(
            last.quote and message.has_words_of(last.quote) and self.went_to_them(last)
            for last in told[-1:]
        )

    def is_owed(self, correction: PlannedReminder, message: Quote, now: float) -> bool:
        """`message` is what it would say. The correction must not be among the reminders."""
        if self.would_only_repeat(message):
            return False
        corrects = self.would_correct(message)
        match correction.purpose:
            case "booked":
                return not any(map(self.went_to_them, self.told))
            case "closed":
                return corrects or not any(map(self.went_to_them, self.heard))
            case "moved" if message.stated.isdisjoint(TIME_AND_SITE):  # as in "Please call us"
                untrue = self.misleading(needs_proof=False).values()
                is_new = not any(n.quote and message.has_words_of(n.quote) for n in self.heard)
                return corrects or (is_new and any(facts & SLOT_FACTS for facts in untrue))
            case "repeat":
                is_needed = corrects or self._has_untried_address(correction, message)
                return is_needed and self._is_latest_step(correction, now)
        return corrects

    def _is_current(self, notice: Notice) -> bool:
        """Whether the visit is still where and when it was as the message went."""
        return not self.untrue_facts(notice) & SLOT_FACTS

    def _is_of_another_kind(self, quote: Quote) -> bool:
        """Plans that send the same messages are of one kind, whenever they send them."""
        was, now = (self._step_templates.get(each.plan) for each in (quote, self._truth))
        return not quote.is_cancelled and None not in (was, now) and was != now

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

    def _has_untried_address(self, correction: PlannedReminder, message: Quote) -> bool:
        """Nothing as true has gone to where they are reached now, and the step is still wanted."""
        theirs = filter(self.went_to_them, self.notices)
        true = [
            each for each in theirs if not self.untrue_facts(each) & SLOT_FACTS & message.stated
        ]
        is_forbidden = any(each.withdrawn == BY_OPERATOR for each in self.reminders.values())
        is_spared = any(self.is_spared(s) for s in self.visit.steps if s.step == correction.step)
        if is_forbidden or is_spared or any(each.may_have_arrived for each in true):
            return False
        reachable = set(filter(self.person.address_on, correction.channels))
        return bool(reachable - {each.channel for each in true})
