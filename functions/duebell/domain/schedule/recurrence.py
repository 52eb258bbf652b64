"""A series' occurrences, by RRULE. They keep their wall-clock time across clock changes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

from duebell.domain.limits import MAX_OCCURRENCES_A_DAY
from duebell.domain.record import DAY_S

_PART = re.compile(
    r"FREQ=[A-Z]+|(COUNT|INTERVAL)=[1-9]\d{0,4}|UNTIL=\d{8}(T\d{6}Z?)?|WKST=[A-Z]{2}"
    r"|BY(MINUTE|HOUR|DAY|MONTHDAY|YEARDAY|WEEKNO|MONTH|SETPOS)=[-+,A-Z\d]{1,120}",
    re.ASCII,
)
_UNIT_S = {"SECONDLY": 1, "MINUTELY": 60, "HOURLY": 3600, "DAILY": DAY_S, "WEEKLY": 7 * DAY_S}
_NOT_A_RULE = "must be an RRULE, such as FREQ=DAILY;COUNT=30"


@dataclass(frozen=True)
class Recurrence:
    rule: str
    start: datetime  # on the wall clock, with no zone
    zone: ZoneInfo

    def __iter__(self) -> Iterator[float]:
        return self.after(0)

    def after(self, since_at: float) -> Iterator[float]:
        """In order. A time that a clock change skips or repeats comes exactly once."""
        until_at, last_at = self._until_at(), since_at
        for wall in self._wall_times_near(datetime.fromtimestamp(since_at, self.zone)):
            at = wall.replace(tzinfo=self.zone).timestamp()
            if at > until_at:
                return
            if at > last_at:
                yield (last_at := at)

    def check(self) -> None:
        """Raises ValueError, and quickly, for a rule that is no good."""
        parts = self._parts()
        if "FREQ" not in parts or not all(map(_PART.fullmatch, self._split())):
            raise ValueError(_NOT_A_RULE)
        filters = [name for name in parts if name.startswith("BY")]
        if filters and parts["FREQ"] in ("SECONDLY", "MINUTELY"):
            raise ValueError(f"cannot have {filters[0]} with FREQ={parts['FREQ']}")
        if "BYSETPOS" in parts and parts["FREQ"] in ("HOURLY", "DAILY", "WEEKLY"):
            raise ValueError(f"cannot have BYSETPOS with FREQ={parts['FREQ']}")
        if "BYWEEKNO" in parts:
            raise ValueError("cannot have BYWEEKNO, which calendar programs read differently")
        # dateutil looks for a next time until the year 9999. Calendars repeat every 28 years, so
        # the same rule, begun shortly before then, shows at once whether there ever is one.
        late_year = 9968 - (9968 - 20 - self.start.year) % 28
        try:
            walls = list(
                islice(
                    self._wall_times(self.start.replace(year=late_year)), 10 * MAX_OCCURRENCES_A_DAY
                )
            )
            never = not walls or next(iter(self), None) is None
        except (ValueError, IndexError, KeyError, OverflowError):
            raise ValueError(_NOT_A_RULE) from None
        if never:
            raise ValueError("never fires")
        spans = (
            last - first for first, last in zip(walls, walls[MAX_OCCURRENCES_A_DAY:], strict=False)
        )
        if any(span.total_seconds() < DAY_S for span in spans):
            raise ValueError(f"fires more than {MAX_OCCURRENCES_A_DAY} times in a day")

    def _wall_times_near(self, moment: datetime) -> Iterable[datetime]:
        """From a little before `moment`: an old series is not walked from its start."""
        parts, before = self._parts(), moment.replace(tzinfo=None) - timedelta(days=2)
        interval, count = int(parts.get("INTERVAL", 1)), int(parts.get("COUNT", 0))
        unit_s = _UNIT_S.get(parts["FREQ"])
        is_plain = unit_s and not any(name.startswith("BY") for name in parts)
        if before <= self.start or (count and not is_plain):  # only walking can count those
            return self._wall_times(self.start)
        if unit_s is None:  # months or years, in steps that keep a 29 February
            years = max(0, min(before.year, 2100) - 1 - self.start.year)
            years -= years % (4 * interval)
            return self._wall_times(self.start.replace(year=self.start.year + years))
        period = timedelta(seconds=unit_s * interval)
        skipped = (before - self.start) // period
        walls = self._wall_times(self.start + skipped * period)
        return islice(walls, max(0, count - skipped)) if count else walls

    def _wall_times(self, start: datetime) -> Iterable[datetime]:
        rule = ";".join(part for part in self._split() if not part.startswith("UNTIL="))
        return rrulestr(rule, dtstart=start)

    def _until_at(self) -> float:
        if not (until := self._parts().get("UNTIL")):
            return float("inf")
        wall = datetime.fromisoformat(until if "T" in until else f"{until}T235959")
        return wall.replace(tzinfo=UTC if until.endswith("Z") else self.zone).timestamp()

    def _split(self) -> list[str]:
        return self.rule.strip().upper().removeprefix("RRULE:").rstrip(";").split(";")

    def _parts(self) -> dict[str, str]:
        return {name: value for name, _, value in (part.partition("=") for part in self._split())}
