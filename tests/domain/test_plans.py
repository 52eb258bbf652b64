from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from dateutil.rrule import rrulestr
from hypothesis import given
from hypothesis import strategies as st

from duebell.domain.record import utc
from duebell.domain.reminders.plans import Step, Timetable, parse_duration
from duebell.domain.reminders.quiet_hours import QuietHours
from duebell.domain.schedule.recurrence import Recurrence

ZONE = ZoneInfo("America/New_York")
QUIET = QuietHours.parse("21:00-08:00")


def at(wall):
    return datetime.fromisoformat(f"2027-{wall}").replace(tzinfo=ZONE).timestamp()


def planned(befores, start_at, now, channel="sms", zone=ZONE, **more):
    steps = [Step(before=before, channels=(channel,), template="t", **more) for before in befores]
    timetable = Timetable(start_at=start_at, zone=zone, quiet=QUIET, patients_zone=zone)
    return timetable.timings(steps, now, catch_up=True)


@pytest.mark.parametrize(
    ("befores", "start", "now", "times"),
    [
        (["2d"], "03-15T10:00", "03-01T10:00", ["03-13T10:00"]),
        (["48h"], "03-15T10:00", "03-01T10:00", ["03-13T09:00"]),
        (["3h"], "03-03T09:30", "03-01T10:00", ["03-03T08:00"]),
        (["3h"], "03-03T09:00", "03-01T10:00", ["03-02T20:00"]),
        (["4h", "3h"], "03-03T10:00", "03-01T10:00", ["03-03T08:00"]),
        (["2d", "24h"], "03-01T15:00", "03-01T10:00", ["03-01T10:00"]),
        (["24h", "3h"], "03-01T15:00", "03-01T10:00", ["03-01T10:00", "03-01T12:00"]),
        (["24h", "3h"], "03-02T10:00", "03-02T02:00", ["03-02T08:00"]),
        (["24h"], "03-02T15:00", "03-02T02:00", ["03-02T08:00"]),
        (["24h"], "03-01T09:00", "03-01T10:00", []),
    ],
)
def test_when_steps_land(befores, start, now, times):
    assert [t.send_at for t in planned(befores, at(start), at(now))] == [at(t) for t in times]


def test_an_email_may_land_in_quiet_hours():
    (timing,) = planned(["3h"], at("03-03T09:00"), at("03-01T10:00"), "email")
    assert timing.send_at == at("03-03T06:00")


@given(
    st.lists(st.sampled_from(["1w", "2d", "1d12h", "24h", "3h", "90m"]), max_size=4),
    st.integers(1_800_000_000, 1_840_000_000),
    st.integers(1, 10 * 86_400),
    st.sampled_from(["America/Santiago", "Australia/Lord_Howe", "Europe/Berlin", "Asia/Kathmandu"]),
)
def test_any_plan_in_any_zone(befores, start_at, notice_s, zone_name):
    zone, now = ZoneInfo(zone_name), start_at - notice_s
    timings = planned(befores, start_at, now, zone=zone)
    assert len({t.send_at for t in timings}) == len(timings) >= bool(befores)
    for timing in timings:
        assert now <= timing.send_at < timing.expires_at <= start_at
        assert timing.send_at == now or not QUIET.cover(timing.send_at, zone)


@given(st.text("0123456789wdhms -.²", max_size=12))
def test_a_duration_is_positive_or_refused(text):
    try:
        days, seconds = parse_duration(text)
    except ValueError:
        return
    assert days + seconds > 0


def series(rule, start):
    recurrence = Recurrence(rule, datetime.fromisoformat(start), ZONE)
    recurrence.check()
    return [utc(at)[5:16] for at in islice(recurrence, 4)]


@pytest.mark.parametrize(
    ("rule", "start", "times"),
    [
        ("FREQ=DAILY;COUNT=2", "2027-11-06T14:00", ["11-06T18:00", "11-07T19:00"]),
        ("FREQ=DAILY;COUNT=3", "2027-03-13T02:30", ["03-13T07:30", "03-14T07:30", "03-15T06:30"]),
        ("FREQ=DAILY;COUNT=2", "2027-11-07T01:30", ["11-07T05:30", "11-08T06:30"]),
        ("FREQ=HOURLY;COUNT=3", "2027-03-14T01:30", ["03-14T06:30", "03-14T07:30"]),
        ("rrule:freq=weekly;until=20270308", "2027-03-01T20:00", ["03-02T01:00", "03-09T01:00"]),
        ("FREQ=DAILY;UNTIL=20270302T130000Z", "2027-03-01T08:00", ["03-01T13:00", "03-02T13:00"]),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;COUNT=1", "2027-03-01T08:00", ["02-29T13:00"]),
    ],
)
def test_occurrences(rule, start, times):
    assert series(rule, start) == times


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("FREQ=SECONDLY", "more than 48"),
        ("FREQ=MINUTELY;INTERVAL=5", "more than 48"),
        ("FREQ=HOURLY;BYMONTH=2;BYMONTHDAY=30", "never"),
        ("FREQ=DAILY;INTERVAL=7;BYDAY=TU", "never"),
        ("FREQ=DAILY;UNTIL=20200101", "never"),
        ("FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "cannot have"),
        ("FREQ=YEARLY;BYWEEKNO=20", "BYWEEKNO"),
        ("FREQ=WEEKLY;BYDAY=MO,TH;BYSETPOS=1", "BYSETPOS"),
        *(
            (rule, "RRULE")
            for rule in ("daily", "FREQ=OFTEN", "FREQ=DAILY;INTERVAL=0", "FREQ=DAILY;BYDAY=XX")
        ),
    ],
)
def test_a_rule_that_is_no_good(rule, cause):
    with pytest.raises(ValueError, match=cause):
        series(rule, "2027-03-01T08:00")


@pytest.mark.parametrize(
    "rule",
    [
        *("HOURLY;INTERVAL=7", "DAILY;INTERVAL=3;COUNT=1300", "DAILY;BYDAY=MO;COUNT=555", "YEARLY"),
        *("WEEKLY;INTERVAL=2;BYDAY=SU,WE", "MONTHLY;INTERVAL=5;BYDAY=-1FR", "MONTHLY;INTERVAL=3"),
    ],
)
def test_an_old_series_gives_the_same_times_without_being_walked(rule):
    start, since_at = datetime.fromisoformat("2016-02-29T09:30"), at("03-01T10:00") - 200 * 86_400
    walls = rrulestr(f"FREQ={rule}", dtstart=start)
    times = (wall.replace(tzinfo=ZONE).timestamp() for wall in walls)
    walked = list(islice((each for each in times if each > since_at), 40))
    assert walked
    assert list(islice(Recurrence(f"FREQ={rule}", start, ZONE).after(since_at), 40)) == walked


def test_a_series_from_long_ago_is_begun_near_today():
    today = datetime.fromisoformat("2027-03-01T10:00")
    rule = Recurrence("FREQ=MINUTELY;INTERVAL=30", datetime.fromisoformat("2000-01-01T00:00"), ZONE)
    assert next(iter(rule._wall_times_near(today))).year == 2027
