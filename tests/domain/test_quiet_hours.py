from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from duebell.domain.reminders.quiet_hours import QuietHours

ZONE = ZoneInfo("America/New_York")


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("hours", "moment", "end"),
    [
        ("21:00-08:00", "2027-03-01T20:59-05:00", None),
        ("21:00-08:00", "2027-03-01T21:00-05:00", "2027-03-02T08:00-05:00"),
        ("21:00-08:00", "2027-03-02T07:59-05:00", "2027-03-02T08:00-05:00"),
        ("21:00-08:00", "2027-03-02T08:00-05:00", None),
        ("21:00-08:00", "2027-03-13T22:00-05:00", "2027-03-14T08:00-04:00"),
        ("12:00 - 13:00", "2027-03-01T12:30-05:00", "2027-03-01T13:00-05:00"),
        ("22:00-1:30", "2027-11-07T01:10-05:00", "2027-11-07T01:30-05:00"),  # the repeated hour
    ],
)
def test_when_quiet_hours_end(hours, moment, end):
    quiet = QuietHours.parse(hours)
    assert quiet.cover(at(moment), ZONE) == bool(end)
    assert not end or quiet.next_end(at(moment), ZONE) == at(end)


@pytest.mark.parametrize("text", ["", "21-8", "25:00-08:00", "08:00-08:00", "21:00"])
def test_nonsense_is_refused(text):
    with pytest.raises(ValueError, match="must"):
        QuietHours.parse(text)
