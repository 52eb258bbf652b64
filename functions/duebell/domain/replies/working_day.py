"""How long a reply may wait for the front desk."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

_SATURDAY = 5


def a_working_day_before(at: float, zone: ZoneInfo) -> float:
    """The same time on the weekday before. The clock stands still over a weekend."""
    wall = datetime.fromtimestamp(at, zone)
    if wall.weekday() >= _SATURDAY:
        wall = datetime.combine(wall.date(), time(), zone)
    wall -= timedelta(1)
    while wall.weekday() >= _SATURDAY:
        wall -= timedelta(1)
    return wall.timestamp()
