"""Which waits are taken for a lockout, and for how long senders are strict after one."""

from dataclasses import replace

import pytest

from duebell.domain.providers.learning import Run
from duebell.domain.providers.pacer import Pacer, apply_result
from duebell.domain.providers.provider import SendResult
from duebell.domain.providers.slots import Slot
from tests.support.builders import ACCEPTED, BAD_ACCOUNT, retry_after

CEILING = 30
EARLY_RUN = Run(calls=20, seconds=0.67, rested_s=1e9, busy_s=0.67, paced_s=0.67)
STEADY_RUN = Run(calls=5000, seconds=300, rested_s=30, busy_s=300, paced_s=300)


def refused(*waits_s, run=EARLY_RUN, pacer=None):
    """The run is refused, then each probe but the last. Each is a Retry-After, or a result."""
    pacer = pacer or Pacer(id="sms")
    results = (each if isinstance(each, SendResult) else retry_after(each) for each in waits_s)
    for result in (*results, ACCEPTED):
        now = pacer.gate.until
        slot = Slot(now, pacer.gate.epoch, CEILING, 1, None if pacer.gate.probing else run)
        pacer = apply_result(pacer, slot, result, now)
    return pacer


@pytest.mark.parametrize("waits_s", [(30,), (1, 30), (None,) * 10, (None,) * 16])
def test_a_long_wait_early_in_a_burst_is_a_lockout(waits_s):
    rate = refused(*waits_s).rate
    assert rate.at(0, CEILING) < 20
    assert rate.risks_lockout(0, CEILING)


@pytest.mark.parametrize("waits_s", [(600,), (30, 600), (None,) * 6, (1, *[BAD_ACCOUNT] * 3)])
def test_a_wait_that_is_too_long_or_may_have_been_short_is_an_outage(waits_s):
    assert refused(*waits_s).rate.at(0, CEILING) == CEILING


@pytest.mark.parametrize("waits_s", [(600,), (None,) * 6])
def test_an_outage_that_comes_again_at_once_is_a_lockout(waits_s):
    again = refused(*waits_s, run=replace(EARLY_RUN, rested_s=1), pacer=refused(*waits_s))
    assert again.rate.risks_lockout(0, CEILING)


def test_an_outage_after_an_ordinary_limit_makes_nobody_strict():
    limited = refused(1, run=replace(EARLY_RUN, rested_s=1), pacer=refused(1))
    assert limited.rate.at(0, CEILING) < CEILING
    assert not refused(20, run=STEADY_RUN, pacer=limited).rate.risks_lockout(0, CEILING)


def test_senders_are_no_longer_strict_once_the_rate_is_back_at_the_ceiling():
    rate = refused(30).rate
    assert rate.at(5000, CEILING) == CEILING
    assert not rate.risks_lockout(5000, CEILING)
