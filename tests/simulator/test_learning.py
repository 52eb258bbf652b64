import pytest
from hypothesis import given
from hypothesis import strategies as st

from duebell.domain.providers.learning import (
    INITIAL_CURVE,
    MIN_RATE,
    Curve,
    Refusal,
    Run,
    Stretch,
    learn,
)
from duebell.sending.attempt import Attempts
from duebell_tools.simulator.burst import drain
from duebell_tools.simulator.quota import Quota, Shape
from tests.support.builders import ACCEPTED
from tests.support.builders import retry_after as asks_to_wait
from tests.support.clinic import Clinic, numbered

pytestmark = pytest.mark.slow


def drained(quota, jobs, **settings):
    with Clinic(**settings) as clinic:
        return drain(clinic.config, "sms", quota, jobs)


@pytest.mark.parametrize("retry_after", [True, False])
@pytest.mark.parametrize("shape", Shape)
def test_an_overstated_rate_is_found(shape, retry_after):
    result = drained(Quota(rate=8, shape=shape, retry_after=retry_after), 1200, rate=30)
    assert result.of_limit > 0.85
    assert result.refused < 25


def test_the_rate_climbs_back_but_not_past_the_ceiling():
    result = drained(Quota(rate=100, changes=((10, 3), (40, 100))), 1200, rate=12)
    rates = [second.rate for second in result.timeline]
    assert min(rates) < 3.5
    assert max(rates) == rates[-1] == 12


def test_the_rate_is_back_soon_after_a_neighbour_has_gone():
    result = drained(Quota(rate=12, changes=((20, 3), (80, 12))), 1200, rate=12)
    assert max(second.rate for second in result.timeline[80:100]) == 12


@pytest.mark.parametrize("shape", [Shape.FIXED, Shape.SLIDING])
@pytest.mark.parametrize("window_s", [2, 5, 10])
def test_a_window_of_several_seconds_is_used(shape, window_s):
    result = drained(Quota(rate=6, shape=shape, window_s=window_s, as_date=True), 1200, rate=15)
    assert result.of_limit > 0.85


@pytest.mark.parametrize("wait_s", [20, 600])
def test_a_long_outage_after_ordinary_refusals_is_no_lockout(wait_s):
    quota = Quota(rate=7, shape=Shape.FIXED, outages=((9, 9 + wait_s),))
    assert drained(quota, 700, rate=12).seconds < wait_s + 700 / 7 / 0.85


@pytest.mark.parametrize("times", [1, 2])
def test_a_long_wait_in_light_traffic_does_not_slow_the_next_burst(times):
    with Clinic(rate=10) as clinic:
        for round in range(times):
            clinic.answer(*[ACCEPTED] * 5, asks_to_wait(60))
            for n in range(6):
                clinic.add(f"light-{round}-{n}", due_in=10 + n)
            clinic.wait(100)
        clinic.wait(3600)
        clinic.add(*numbered(600))
        clinic.wait(65 if times == 1 else 160)  # After two, it takes 114 to 150 s.
        assert clinic.states() == {"sent": 600 + 6 * times}


def test_an_outage_leaves_the_rate_alone():
    result = drained(Quota(rate=100, outages=((10, 25),)), 400, rate=12)
    assert {second.rate for second in result.timeline} == {12}


@pytest.mark.parametrize("retry_after", [True, False])
@pytest.mark.parametrize("outage", [(0.15, 2), (0.15, 6), (1.2, 5), (2.5, 7)])
def test_so_does_a_short_one_early_in_a_burst(outage, retry_after):
    result = drained(Quota(rate=100, outages=(outage,), retry_after=retry_after), 200, rate=10)
    assert {second.rate for second in result.timeline} == {10}


def test_the_rate_is_found_when_senders_and_not_slots_are_short():
    result = drained(Quota(rate=4), 600, rate=1000, concurrency=2)
    assert result.of_limit > 0.85
    assert result.refused < 25


def test_tomorrows_burst_does_not_pay_for_the_lesson_again():
    with Clinic(rate=12, quota=Quota(rate=7, penalty_s=20)) as clinic:
        clinic.add(*numbered(500))
        clinic.add(*numbered(500, "tomorrow"), due_in=86_400)
        for hour in range(1, 20):  # a trickle proves nothing about the limit
            clinic.add(f"trickle-{hour}", due_in=3600 * hour)
        clinic.wait(87_000)
        refused = [call.id for call in clinic.sms.calls if not call.delivered]
        assert refused
        assert not any(id.startswith("tomorrow") for id in refused)
        assert clinic.states() == {"sent": 1019}
        assert 6 < clinic.status()["rate"] <= 7


_RUNS = st.builds(
    Run,
    calls=st.integers(1, 10**6),
    seconds=st.floats(0, 1e5),
    rested_s=st.floats(0, 2e9),
    busy_s=st.floats(0, 1e7),
    paced_s=st.floats(0, 1e5),
)


@given(st.floats(MIN_RATE, 5000), st.lists(st.tuples(_RUNS, st.floats(0, 1e5)), max_size=6))
def test_a_429_never_raises_the_rate_nor_stops_the_channel(ceiling, lessons):
    curve, last_wait_s = INITIAL_CURVE, 0
    for run, wait_s in lessons:
        refused_rate = curve.rate_at(run.busy_s, ceiling)
        curve, last_wait_s = learn(curve, Refusal(run, wait_s, last_wait_s, 0.1), ceiling), wait_s
        assert MIN_RATE <= curve.rate_at(0, ceiling) <= refused_rate
        assert curve.rate_at(1e9, ceiling) == ceiling


def test_our_own_backoff_does_not_make_a_short_outage_look_like_a_lockout():
    result = drained(Quota(rate=100, outages=((1, 8),), retry_after=False), 600, rate=10)
    assert {second.rate for second in result.timeline} == {10}
    assert result.of_limit > 0.9


@pytest.mark.parametrize(
    ("calls", "seconds", "recent", "paced_s"),
    [
        (21, 1.33, ((20, 1.21), (14, 0.46)), 0.53),
        (69, 8.51, ((29, 1.78), (24, 1.24), (6, 0.26), (5, 0.16)), 0.16),
    ],
)
def test_a_slow_start_before_a_lockout_leaves_three_quarters(calls, seconds, recent, paced_s):
    """Cold senders made these runs, against a window that allows 20 a second."""
    recent = tuple(Stretch(*each) for each in recent)
    run = Run(calls=calls, seconds=seconds, rested_s=1e9, busy_s=1, paced_s=paced_s, recent=recent)
    assert 15 < learn(INITIAL_CURVE, Refusal(run, 30, 0, 0.2), ceiling=30).rate < 20


@pytest.mark.parametrize("shape", Shape)
def test_the_rest_of_a_burst_after_a_long_lockout_goes_near_the_limit(shape):
    result = drained(Quota(rate=10, shape=shape, penalty_s=30), 1800, rate=15)
    assert result.seconds - 30 < 180 / 0.8


def test_a_second_lockout_just_after_the_first_does_not_leave_two_thirds():
    """This run met a window that allows 20 a second."""
    curve = Curve(rate=18.67, hold_s=600, misses=1)
    run = Run(calls=21, seconds=1.12, rested_s=30, busy_s=1.01, paced_s=1.07)
    assert 15 < learn(curve, Refusal(run, 30, 30, 0.5), ceiling=30).rate < 18


@pytest.mark.parametrize("stall_s", [0.3, 0.6])
def test_calls_that_a_stall_held_up_do_not_bunch_up_into_another_lockout(stall_s):
    quota = Quota(rate=20, shape=Shape.SLIDING, penalty_s=30)
    with Clinic(rate=30, concurrency=16, quota=quota) as clinic:
        clinic.add(*numbered(900))
        clinic.wait(40)
        settled_at = clinic.now
        for _ in range(8):
            clinic.faults.stalled_until = clinic.now + stall_s
            clinic.wait(4.1)
        refused = [c for c in clinic.sms.calls if not c.delivered and c.left_at > settled_at]
        assert (refused, clinic.sms.deliveries.total() > 500) == ([], True)


def test_senders_that_are_always_late_still_send_after_a_lockout(monkeypatch):
    last_checks = Attempts._last_checks

    def slow_checks(attempt, *arguments):
        attempt.deps.runtime.sleep(0.2)
        return last_checks(attempt, *arguments)

    monkeypatch.setattr(Attempts, "_last_checks", slow_checks)
    quota = Quota(rate=20, shape=Shape.SLIDING, penalty_s=30)
    with Clinic(rate=30, concurrency=16, quota=quota) as clinic:
        clinic.add(*numbered(400))
        clinic.wait(120)
        assert clinic.sms.deliveries.total() == 400


@pytest.mark.parametrize("window_s", [1, 10])
@pytest.mark.parametrize("shape", Shape)
def test_a_stated_limit_is_kept_without_a_lockout(shape, window_s):
    quota = Quota(rate=10, shape=shape, window_s=window_s, penalty_s=30, is_stated=True)
    result = drained(quota, 1200, rate=25)
    assert (result.refused, result.of_limit > 0.88) == (0, True)
