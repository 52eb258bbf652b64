import math

import pytest

from duebell.domain.providers.allowance import Allowance, parse_allowance
from duebell.domain.providers.rate import Rate
from tests.support.builders import NOW


@pytest.mark.parametrize(
    ("headers", "calls", "window_s"),
    [
        ({"ratelimit-policy": '"default";q=100;w=10', "ratelimit": '"default";r=5;t=3'}, 100, 10),
        ({"ratelimit-policy": '"day";q=900;w=86400, "burst";w=1;q=20'}, 20, 1),
        ({"ratelimit-policy": '"bytes";q=1;qu="content-bytes";w=9, "n";q=20;w=1'}, 20, 1),
        ({"ratelimit-policy": "100;w=60, 10;w=1"}, 100, 60),
        ({"ratelimit-limit": "100, 100;window=10", "ratelimit-reset": "2"}, 100, 10),
        ({"ratelimit": "limit=100, remaining=99, reset=5"}, 100, 5),
        ({"ratelimit-limit": "30", "ratelimit-reset": "1"}, 30, 1),
        ({"x-ratelimit-limit": "20", "x-ratelimit-reset": "0.4"}, 20, 1),
        ({"x-ratelimit-limit": "20", "x-ratelimit-reset": f"{NOW + 2:.0f}"}, 20, 1),
        ({"x-ratelimit-limit": "10", "x-ratelimit-reset": f"{NOW + 10:.0f}"}, 10, 10),
        ({"x-ratelimit-limit": "600", "x-ratelimit-reset": f"{1000 * (NOW + 61):.0f}"}, 600, 60),
    ],
)
def test_each_spelling_of_the_headers_is_read(headers, calls, window_s):
    assert parse_allowance(headers, NOW, NOW)[:2] == (calls, window_s)


@pytest.mark.parametrize("limit", ["", "0", "-5", "many", "nan", "9" * 400])
def test_a_limit_that_makes_no_sense_is_ignored(limit):
    assert parse_allowance({"x-ratelimit-limit": limit, "x-ratelimit-reset": "1"}, NOW, NOW) is None


def test_a_limit_without_a_time_is_ignored():
    assert parse_allowance({"x-ratelimit-limit": "20"}, NOW, NOW) is None


def test_an_hours_quota_does_not_slow_a_burst():
    assert Allowance(100, 3600, NOW).rate == math.inf


def test_a_stated_limit_never_raises_the_ceiling():
    assert Rate().told(Allowance(100, 1, NOW), NOW).at(0, ceiling=10) == 10


def test_the_longest_wait_for_a_reset_stands_for_the_window():
    rate = Rate()
    for in_s, reset_s in ((0, 12), (12, 60), (70, 2), (100, 32)):
        rate = rate.told(Allowance(600, reset_s, NOW + in_s, is_window_stated=False), NOW + in_s)
    assert rate.at(0, ceiling=100) == pytest.approx(10, abs=0.01)


def test_a_repeat_costs_no_write_and_a_higher_limit_counts_after_a_minute():
    rate = Rate().told(Allowance(10, 1, NOW), NOW)
    assert rate.told(Allowance(10, 1, NOW + 5), NOW + 5) is rate
    assert rate.told(Allowance(50, 1, NOW + 61), NOW + 61).at(0, ceiling=20) == 20


def test_a_limit_that_is_no_longer_stated_is_forgotten_after_a_day():
    rate = Rate().told(Allowance(10, 1, NOW), NOW)
    assert rate.told(None, NOW + 86_000) is rate
    assert rate.told(None, NOW + 87_000).at(0, ceiling=20) == 20


def test_one_odd_reset_slows_only_the_next_five_minutes():
    rate = Rate().told(Allowance(10, 30, NOW, is_window_stated=False), NOW)
    rate = rate.told(Allowance(10, 1, NOW + 300, is_window_stated=False), NOW + 300)
    assert rate.at(0, ceiling=100) > 9.5


@pytest.mark.parametrize("reset_s", [3, 60, 90])
def test_a_guess_does_not_replace_a_window_that_was_stated(reset_s):
    rate = Rate().told(Allowance(600, 60, NOW), NOW)
    assert rate.told(Allowance(600, reset_s, NOW + 900, is_window_stated=False), NOW + 900) is rate


def test_a_stated_window_replaces_a_guess_at_once():
    rate = Rate().told(Allowance(10, 30, NOW, is_window_stated=False), NOW)
    assert rate.told(Allowance(10, 1, NOW + 1), NOW + 1).allowance.window_s == 1
