"""Turns an appointment and its plan into the times at which to remind."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

from duebell.domain.channels import TRAITS, Channel
from duebell.domain.limits import DEFAULT_LIFE_S
from duebell.domain.record import DAY_S, day_of
from duebell.domain.reminders.quiet_hours import QuietHours, time_of_day

MERGE_S = 55 * 60  # messages about one visit that are nearer than this become one
FOLLOW_UP_LIFE_S = 2 * DAY_S  # A nightly export brings the outcome up to a day late.

_MIN_NOTICE_S = 90 * 60
_EVENING_S = 3600  # This much time before quiet hours lets a backlog drain.
_UNITS_S = {"s": 1, "m": 60, "h": 3600}
_MAX_S = 366 * DAY_S


@lru_cache(maxsize=256)
def parse_duration(text: str) -> tuple[int, int]:
    """Calendar days, and elapsed seconds."""
    match = re.fullmatch(r"(?:\d{1,7}[wdhms] ?){1,5}", text, re.ASCII)
    parts = re.findall(r"(\d+)(\w)", text) if match else []
    days = sum(int(n) * {"w": 7, "d": 1}.get(unit, 0) for n, unit in parts)
    seconds = sum(int(n) * _UNITS_S.get(unit, 0) for n, unit in parts)
    if not 0 < days * DAY_S + seconds <= _MAX_S:
        raise ValueError("must be a duration of up to a year, such as 2d, 3h, 90m or 1d12h")
    return days, seconds


@dataclass(frozen=True, kw_only=True)
class Step:
    before: str = ""
    after: str = ""  # A follow-up has this instead, and goes only `when` the visit ended so.
    when: Literal["no-show", "arrived"] | None = None
    at: str | None = None  # a time of day, on the day that `before` or `after` leads to
    channels: tuple[Channel, ...]  # each is tried if the one before it could not deliver
    template: str
    # If this is false, a late message would be wrong, so the front desk calls instead.
    catch_up: bool = True
    quiet_hours: Literal["keep", "ignore"] = "keep"
    unless: Literal["confirmed"] | None = None

    @property
    def lead(self) -> tuple[int, int]:
        """Calendar days, and elapsed seconds."""
        duration = self.before or self.after
        return (0, 0) if self.at and duration == "0d" else parse_duration(duration)

    @property
    def key(self) -> str:
        days, seconds = self.lead
        return f"{days * DAY_S + seconds}{f'@{self.at}' if self.at else ''}/{self.channels[0]}"

    @property
    def is_silent(self) -> bool:
        """Whether none of the step's channels could make a phone ring."""
        return not any(TRAITS[each].has_quiet_hours for each in self.channels)

    def time_for(self, start_at: float, zone: ZoneInfo) -> float:
        """`2d` keeps the wall-clock time across a clock change; `48h` is elapsed time."""
        days, seconds = self.lead
        sign, start = 1 if self.after else -1, datetime.fromtimestamp(start_at, zone)
        at = ((start + timedelta(sign * days)).timestamp() if days else start_at) + sign * seconds
        if not self.at:
            return at
        wall = datetime.combine(day_of(at, zone), time_of_day(self.at), zone)
        is_on_its_side = sign * (wall.timestamp() - start_at) > 0
        return (wall if is_on_its_side else wall + timedelta(sign)).timestamp()


@dataclass(frozen=True)
class Timing:
    step: Step
    send_at: float
    expires_at: float
    is_late: bool = False
    merges_at: float | None = None  # from then on, the next step is near enough to speak for both


@dataclass(frozen=True, kw_only=True)
class Timetable:
    """When the steps of one visit go."""

    start_at: float
    zone: ZoneInfo
    quiet: QuietHours | None
    patients_zone: ZoneInfo

    def timings(self, steps: Iterable[Step], now: float, *, catch_up: bool) -> list[Timing]:
        """The steps that are still to come, and with `catch_up` the latest that was missed, now."""
        if self.start_at <= now:
            return []
        timed = _send_times(self, tuple(steps))
        coming = [(at, step) for at, step in timed if at >= now]
        missed = [step for at, step in timed if at < now and step.catch_up]
        late = missed[-1] if catch_up and missed else None
        if late:
            at = self._morning_after(late, now)
            at = at if at < self.start_at else now
            if not any(other <= at and step.catch_up for other, step in coming):
                coming = sorted([(at, late), *coming], key=lambda each: each[0])
        return [
            self._timing(step, at, coming[n + 1 :], step is late)
            for n, (at, step) in enumerate(coming)
        ]

    def missed_for_good(self, steps: Iterable[Step], now: float) -> list[Step]:
        timed = _send_times(self, tuple(steps))
        return [step for at, step in timed if at < now and not step.catch_up]

    def _send_times(self, steps: Iterable[Step]) -> list[tuple[float, Step]]:
        """Moves the steps out of quiet hours. Of those that then coincide, the last one stays."""
        timed: list[tuple[float, Step]] = []
        for step in sorted({each.key: each for each in steps}.values(), key=self._nominal_time):
            at = self._outside_quiet_hours(step)
            absorbed = [each for each in timed if each[0] == at and self._absorbs(step, each[1])]
            timed = [each for each in timed if each not in absorbed]
            is_for_all = any(not other.unless for _, other in absorbed)
            timed.append((at, replace(step, unless=None) if is_for_all else step))
        return sorted(timed, key=lambda each: each[0])

    def _absorbs(self, step: Step, earlier: Step) -> bool:
        is_alike = earlier.catch_up and earlier.is_silent == step.is_silent
        return is_alike and self._nominal_time(earlier) < self._nominal_time(step)

    def _outside_quiet_hours(self, step: Step) -> float:
        at = self._nominal_time(step)
        if not self.quiet or (morning := self._morning_after(step, at)) == at:
            return at
        lead_s, notice_s = self.start_at - at, self.start_at - morning
        is_in_time = notice_s >= _MIN_NOTICE_S or (lead_s <= _MIN_NOTICE_S and notice_s > 0)
        # Such a step must keep its day, and the day of the visit is too late for it.
        if not step.catch_up:
            own_day, day = day_of(at, self.zone), day_of(morning, self.zone)
            is_in_time = own_day == day < day_of(self.start_at, self.zone)
        return morning if is_in_time else self.quiet.last_start(at, self.patients_zone) - _EVENING_S

    def _morning_after(self, step: Step, at: float) -> float:
        """Returns `at`, or the end of quiet hours if they hold the step back."""
        quiet = None if step.is_silent or step.quiet_hours == "ignore" else self.quiet
        is_quiet = quiet and quiet.cover(at, self.patients_zone)
        return quiet.next_end(at, self.patients_zone) if quiet and is_quiet else at

    def _timing(
        self, step: Step, at: float, later: list[tuple[float, Step]], is_late: bool
    ) -> Timing:
        if not step.catch_up:
            midnight = datetime.combine(day_of(at, self.zone) + timedelta(1), time(), self.zone)
            return Timing(step, at, min(self.start_at, at + DEFAULT_LIFE_S, midnight.timestamp()))
        # A step gives way to the next, so that after an outage the two do not arrive together.
        next_at = min((other for other, _ in later if other > at), default=self.start_at)
        expires_at, merges_at = min(self.start_at, max(next_at, at + 3600)), None
        if later and (apart_s := self._nominal_time(later[0][1]) - self._nominal_time(step)) > 0:
            merges_at = later[0][0] - min(MERGE_S, apart_s / 2)
        return Timing(step, at, expires_at, is_late, merges_at)

    def _nominal_time(self, step: Step) -> float:
        return step.time_for(self.start_at, self.zone)


_send_times = lru_cache(maxsize=4096)(Timetable._send_times)  # many visits share a time
