"""When a clinic is open, and so when its record system should have something to say."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from duebell.domain.record import day_of
from duebell.domain.reminders.quiet_hours import time_of_day

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = f"({'|'.join(_DAYS)})"
_SPAN = re.compile(rf"{_DAY}(?:-{_DAY})? +(\d\d?:\d\d)-(\d\d?:\d\d)")
_FORM = 'must be like "Mon-Fri 08:00-17:00, Sat 09:00-12:00"'


@dataclass(frozen=True)
class OpeningHours:
    spans: tuple[tuple[int, time, time], ...]  # a weekday, and when it opens and closes

    @classmethod
    def parse(cls, text: str) -> Self:
        spans: list[tuple[int, time, time]] = []
        for part in text.lower().split(","):
            if not (found := _SPAN.fullmatch(part.strip())):
                raise ValueError(_FORM)
            first, last = _DAYS.index(found[1]), _DAYS.index(found[2] or found[1])
            try:
                opens, closes = time_of_day(found[3]), time_of_day(found[4])
            except ValueError:
                raise ValueError(f"{_FORM}, with times up to 23:59") from None
            if closes <= opens:
                raise ValueError("must close later in the day than it opens")
            spans += [((first + n) % 7, opens, closes) for n in range((last - first) % 7 + 1)]
        return cls(tuple(spans))

    def seconds_between(
        self, first_at: float, last_at: float, zone: ZoneInfo, holidays: Collection[date]
    ) -> float:
        total, day = 0.0, day_of(first_at, zone)
        while day <= day_of(last_at, zone):
            for weekday, *ends in self.spans if day not in holidays else ():
                if weekday == day.weekday():
                    opens, closes = (datetime.combine(day, at, zone).timestamp() for at in ends)
                    total += max(0.0, min(closes, last_at) - max(opens, first_at))
            day += timedelta(1)
        return total
