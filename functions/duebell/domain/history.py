"""What a patient has been told about one visit, and so whether a correction is owed."""

from collections.abc import Iterable
from functools import cached_property

from duebell.domain.addresses import masked
from duebell.domain.notices import Notice
from duebell.domain.plans import MERGE_S
from duebell.domain.recipient import Recipient
from duebell.domain.reminder import Reminder, State
from duebell.domain.source import Appointment, PlannedReminder
from duebell.domain.transitions import BY_OPERATOR


class VisitHistory:
    def __init__(
        self, visit: Appointment, person: Recipient, reminders: Iterable[Reminder]
    ) -> None:
        self.visit, self.person = visit, person
        theirs = (person.id, *person.merged_from)  # the slot may have been somebody else's
        self.reminders = {each.id: each for each in reminders if each.recipient_key in theirs}

    @cached_property
    def notices(self) -> list[Notice]:
        """Oldest first."""
        found = (notice for each in self.reminders.values() for notice in each.notices)
        return sorted(found, key=lambda notice: notice.at)

    @property
    def heard(self) -> list[Notice]:
        """Those that arrived, or may have."""
        return [notice for notice in self.notices if notice.may_have_arrived]

    def is_true(self, notice: Notice) -> bool:
        return notice.agrees_with(self.visit.quote)

    def went_to_them(self, notice: Notice) -> bool:
        """To an address that is still theirs. A push token changes while the phone stays."""
        if notice.channel == "push" or not notice.to:  # a webhook may know better than duebell
            return True
        if not (address := self.person.addresses.get(notice.channel)):
            return False
        if not notice.address_key:  # format 1 kept only the masked address
            return notice.to == masked(notice.channel, address.value)
        return notice.address_key == address.key

    def is_owed(self, correction: PlannedReminder, now: float) -> bool:
        others = (each for id, each in self.reminders.items() if id != correction.id)
        rest = VisitHistory(self.visit, self.person, others)
        is_misled = bool(rest.heard) and not self.is_true(rest.heard[-1])
        if correction.purpose != "repeat":
            return is_misled or correction.purpose == "closed"
        if rest._has_more_to_say(max(now, correction.send_at) + MERGE_S):
            return False
        return is_misled or rest._has_untried_address(correction)

    @property
    def is_calling(self) -> bool:
        return any(each.state is State.SENDING for each in self.reminders.values())

    def _has_more_to_say(self, by: float) -> bool:
        planned = (self.reminders.get(each.id) for each in self.visit.planned)
        return any(each and each.is_on_its_way and each.send_at <= by for each in planned)

    def _has_untried_address(self, correction: PlannedReminder) -> bool:
        """Nothing true has gone to where they are reached now, and staff have not forbidden it."""
        true = [each for each in self.notices if self.is_true(each) and self.went_to_them(each)]
        if any(each.may_have_arrived for each in true) or any(
            each.withdrawn == BY_OPERATOR for each in self.reminders.values()
        ):
            return False
        reachable = self.person.addresses.keys() & set(correction.channels)
        return bool(reachable - {each.channel for each in true})
