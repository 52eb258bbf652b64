"""Turns an appointment and its plan into the times at which to remind."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from duebell.domain.addresses import Channel
from duebell.domain.quiet_hours import QuietHours
from duebell.domain.record import DAY_S

_MIN_NOTICE_S = 90 * 60
_EVENING_S = 3600  # before quiet hours begin: time for a backlog to drain
_UNITS_S = {"s": 1, "m": 60, "h": 3600}
_MAX_S = 366 * DAY_S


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
    before: str
    channels: tuple[Channel, ...]  # each is tried if the one before it could not deliver
    template: str

    @property
    def key(self) -> str:
        days, seconds = parse_duration(self.before)
        return f"{days * DAY_S + seconds}/{self.channels[0]}"

    @property
    def is_email(self) -> bool:
        """With no fallback that could make a phone ring."""
        return self.channels == ("email",)

    def time_before(self, start_at: float, zone: ZoneInfo) -> float:
        """`2d` keeps the wall-clock time across a clock change; `48h` is elapsed time."""
        days, seconds = parse_duration(self.before)
        if days:
            start_at = (datetime.fromtimestamp(start_at, zone) - timedelta(days)).timestamp()
        return start_at - seconds


@dataclass(frozen=True)
class Timing:
    step: Step
    send_at: float
    expires_at: float


def plan(
    steps: Iterable[Step],
    *,
    start_at: float,
    zone: ZoneInfo,
    quiet: QuietHours | None,
    patients_zone: ZoneInfo,
    now: float,
    catch_up: bool,
) -> list[Timing]:
    """The steps that are still to come, and with `catch_up` the latest that was missed, now."""
    if start_at <= now:
        return []

    def is_too_quiet(step: Step, at: float) -> bool:
        return bool(quiet and not step.is_email and quiet.cover(at, patients_zone))

    # Steps that land together become one, the nearest to the start; but an email is no text.
    landed: dict[tuple[float, bool], Step] = {}
    for step in sorted(steps, key=lambda step: step.time_before(start_at, zone)):
        at = step.time_before(start_at, zone)
        if quiet and is_too_quiet(step, at):
            morning = quiet.next_end(at, patients_zone)
            evening = quiet.last_start(at, patients_zone) - _EVENING_S
            at = morning if start_at - morning >= _MIN_NOTICE_S else evening
        landed[at, step.is_email] = step

    in_order = [(at, landed[at, email]) for at, email in sorted(landed)]
    coming = [(at, step) for at, step in in_order if at >= now]
    if catch_up and (missed := [step for at, step in in_order if at < now]):
        at, step = now, missed[-1]
        if quiet and is_too_quiet(step, now) and quiet.next_end(now, patients_zone) < start_at:
            at = quiet.next_end(now, patients_zone)
        if not coming or at < coming[0][0]:
            coming.insert(0, (at, step))

    def expiry(at: float) -> float:
        """A step gives way to the next, so that after an outage the two do not arrive together."""
        later = min((other for other, _ in coming if other > at), default=start_at)
        return min(start_at, max(later, at + 3600))

    return [Timing(step, at, expiry(at)) for at, step in coming]
