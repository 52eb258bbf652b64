"""Reads what a row that says the patient came, or did not, means for the visit as it was booked."""

import json
from zoneinfo import ZoneInfo

from duebell.domain.record import day_of
from duebell.domain.schedule import fields
from duebell.domain.schedule.source import ATTENDANCE
from duebell.domain.statements import newness
from duebell.intake.schedule.version import Slot, Version, patients_named


class Outcome:
    """Without such a row, it leaves the booking as it is."""

    def __init__(self, version: Version, booked: Slot) -> None:
        self._version, self._booked = version, booked
        self._is_known = version.values["status"] in ATTENDANCE

    @property
    def slot(self) -> Slot:
        """Some exports give the time of arrival, which is no move."""
        booked, place = self._booked, self._version.values.get(fields.ATTENDED)
        if not (self._is_known and place) or self._has_new_slot(fields.ATTENDED):
            return booked
        attended = Slot(*json.loads(place))
        if not booked.start_at:
            return attended
        days = {day_of(each.start_at, ZoneInfo(booked.timezone)) for each in (booked, attended)}
        is_as_booked = len(days) == 1 and booked.location == attended.location
        return booked if is_as_booked or (booked.location and not attended.location) else attended

    @property
    def is_read(self) -> bool:
        """Whether its patient, time and site were readable, as a follow-up needs them to be."""
        newest, site = self._version.newest, self._version.values.get(fields.OUTCOME_SITE, "")
        # This field comes with each status that is booked, and outlasts it.
        is_rebooked = newest.is_after(newest.of(fields.CONFIRMED_BY_PATCH), fields.OUTCOME_SITE)
        is_over = is_rebooked and self._has_new_slot(fields.OUTCOME_SITE)
        return self._is_known and (is_over or site in ("", self.slot.location))

    @property
    def names_another_patient(self) -> bool:
        """Then the booking's plan and details are not theirs."""
        if not self._is_known:
            return False
        newest = self._version.newest
        named = patients_named(newest.by_field.values())
        _, booked = max(((newness(span), key) for span, key in named), default=((), ""))
        booked = booked or newest.of("start").values.get(fields.MEANT_FOR, "")
        return bool(booked) and not self._version.has("recipient", booked)

    def _has_new_slot(self, field: str) -> bool:
        """Whether the visit has been given a start or a site since the row said this."""
        newest = self._version.newest
        return any(newest.is_after(newest.of(name), field) for name in ("start", "location"))
