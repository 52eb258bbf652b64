"""The part of each day in which nobody wants their phone to ring."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo


@dataclass(frozen=True)
class QuietHours:
    start: time
    end: time

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if text == "off":
            return None
        try:
            start, end = (time_of_day(part) for part in text.split("-"))
        except ValueError:
            raise ValueError('must be like "21:00-08:00", or "off"') from None
        if start == end:
            raise ValueError('must not start and end at the same time; for none, write "off"')
        return cls(start, end)

    def cover(self, at: float, zone: ZoneInfo) -> bool:
        wall = datetime.fromtimestamp(at, zone).time()
        if self.start < self.end:
            return self.start <= wall < self.end
        return wall >= self.start or wall < self.end

    def next_start(self, at: float, zone: ZoneInfo) -> float:
        return _next(self.start, at, zone)

    def last_start(self, at: float, zone: ZoneInfo) -> float:
        wall = datetime.fromtimestamp(at, zone)
        day = wall.date() - timedelta(days=wall.time() < self.start)
        return datetime.combine(day, self.start, zone).timestamp()

    def next_end(self, at: float, zone: ZoneInfo) -> float:
        return _next(self.end, at, zone)


def _next(wall: time, after: float, zone: ZoneInfo) -> float:
    today = datetime.fromtimestamp(after, zone).date()
    moments = (
        datetime.combine(day, wall.replace(fold=fold), zone).timestamp()
        for day in (today, today + timedelta(days=1))
        for fold in (0, 1)  # a clock change can repeat it
    )
    return next(moment for moment in moments if moment > after)


def time_of_day(text: str) -> time:
    hour, minute = text.split(":")
    return time(int(hour), int(minute))
