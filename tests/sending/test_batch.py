from datetime import datetime
from itertools import pairwise

import pytest

from duebell.domain.reminders.queue_message import QueueMessage
from duebell_tools.simulator.quota import Quota
from tests.support.builders import ACCEPTED, BAD_ACCOUNT, LOST, REJECTED, THROTTLED, retry_after
from tests.support.clinic import numbered


def gaps(calls):
    return [b.arrived_at - a.arrived_at for a, b in pairwise(calls)]


@pytest.mark.parametrize("rate", [0.2, 3, 40, 900])
def test_the_ceiling_is_used_and_kept(open_clinic, rate):
    clinic = open_clinic(rate=rate, concurrency=max(16, int(rate / 4)) if rate > 1 else None)
    count = int(max(40, min(12 * rate, 4000)))
    clinic.add(*numbered(count), due_in=20)
    assert clinic.run_until(lambda: len(clinic.sms.deliveries) == count, 600)
    assert 0.97 < sum(gaps(clinic.sms.calls)) * rate / (count - 1) < 1.1


def test_five_attempts_with_backoff_and_then_the_dlq(clinic):
    clinic.answer(then=THROTTLED)
    clinic.add("r")
    clinic.wait(100)
    assert [int(gap) for gap in gaps(clinic.sms.calls)] == [1, 2, 4, 8]
    assert (clinic.state("r"), len(clinic.dlqs["sms"]), len(clinic.queues["sms"])) == ("dead", 1, 0)


@pytest.mark.parametrize("wait_s", [3, 40, 900])
def test_one_retry_after_stops_the_whole_channel_and_one_probe_goes_first(clinic, wait_s):
    clinic.answer(retry_after(wait_s))
    clinic.add(*numbered(60))
    clinic.wait(wait_s + 30)
    refusal = clinic.sms.calls[0]
    probe, follower, *_ = [c for c in clinic.sms.calls if c.arrived_at > refusal.answered_at + 0.1]
    assert wait_s < probe.arrived_at - refusal.answered_at < wait_s + 1
    assert follower.arrived_at > probe.answered_at
    assert clinic.states() == {"sent": 60}
    assert sum(clinic.reminder(id).attempts for id in numbered(60)) == 1


def test_being_put_off_twenty_times_drops_nothing(open_clinic):
    clinic = open_clinic(attempts=25)
    clinic.answer(*[retry_after(100)] * 20)
    clinic.add("r")
    clinic.wait(4000)
    assert (clinic.state("r"), len(clinic.dlqs["sms"])) == ("sent", 0)


@pytest.mark.parametrize(
    ("idempotent", "state", "calls"), [(False, "unknown", 1), (True, "sent", 2)]
)
def test_a_lost_reply_is_retried_only_if_that_is_safe(open_clinic, idempotent, state, calls):
    clinic = open_clinic(idempotent=idempotent)
    clinic.answer(LOST)
    clinic.add("r")
    clinic.wait(900)
    assert (clinic.state("r"), len(clinic.sms.calls)) == (state, calls)
    assert clinic.status()["unknown"] == (state == "unknown")


def test_a_provider_that_answers_nothing_does_not_swallow_the_burst(clinic):
    clinic.answer(then=LOST)
    clinic.add(*numbered(500))
    clinic.wait(300)
    assert clinic.states()["unknown"] < 25


def test_a_rejection_is_final(clinic):
    clinic.answer(REJECTED)
    clinic.add("r")
    clinic.wait(600)
    assert (clinic.state("r"), len(clinic.sms.calls)) == ("failed", 1)


def test_an_account_problem_stops_the_channel_spends_nothing_and_ends_by_itself(clinic):
    clinic.answer(then=BAD_ACCOUNT)
    clinic.add(*numbered(200))
    clinic.wait(1800)
    assert clinic.status()["problem"] == "http-401"
    assert len(clinic.sms.calls) < 70
    clinic.answer()
    clinic.wait(400)
    assert clinic.states() == {"sent": 200}
    assert not any(clinic.reminder(id).attempts for id in numbered(200))
    assert clinic.status()["problem"] is None


def test_two_copies_of_a_message_send_once(clinic):
    clinic.faults.message_repeated = 1
    clinic.add(*numbered(50))
    clinic.wait(600)
    assert len(clinic.sms.calls) == len(clinic.sms.deliveries) == 50


def test_a_sender_that_dies_in_a_call_leaves_an_unknown(open_clinic):
    clinic = open_clinic(quota=Quota(rate=10, latency_s=3))
    clinic.add("r")
    clinic.run_until(lambda: clinic.sms.calls, 10, step_s=0.1)
    clinic.sms.calls[0].caller.dead = True
    clinic.wait(900)
    assert (clinic.state("r"), clinic.reminder("r").reason) == ("unknown", "lease-ended")
    assert len(clinic.sms.calls) == 1


def test_a_cancel_holds_though_the_message_is_on_its_way_and_the_index_lags(clinic):
    clinic.add("r", due_in=30)
    clinic.wait(5)
    clinic.faults.index_lag_s = 1000
    assert clinic.state("r") == "queued"
    clinic.call("cancel", id="r")
    clinic.wait(600)
    assert (clinic.state("r"), clinic.sms.calls) == ("cancelled", [])


def test_a_pause_holds_reminders_up_to_their_deadlines(clinic):
    clinic.add("patient", due_in=20)
    clinic.add("hasty", due_in=20, life=60)
    clinic.wait(5)
    clinic.call("pause", channel="sms")
    clinic.wait(3600)
    assert (clinic.sms.calls, clinic.state("hasty"), len(clinic.dlqs["sms"])) == ([], "expired", 0)
    clinic.call("resume", channel="sms")
    clinic.wait(3)
    assert clinic.sms.deliveries == {"patient": 1}


def test_a_retry_waits_for_morning_but_a_time_the_caller_named_does_not(open_clinic):
    clinic = open_clinic(start_at=datetime.fromisoformat("2027-03-01T20:59-05:00").timestamp())
    clinic.answer(retry_after(90))
    clinic.add("retried", life=86_400)
    clinic.add("named", due_in=600)
    clinic.wait(12 * 3600)
    _, named, retried = clinic.sms.calls
    morning = datetime.fromisoformat("2027-03-02T08:00-05:00").timestamp()
    assert (named.id, int(retried.arrived_at)) == ("named", morning)


def test_a_message_about_another_channels_reminder_sends_nothing(clinic):
    clinic.faults.message_lost = 1
    clinic.add("r", channel="email")
    clinic.wait(5)
    clinic.faults.stop()
    clinic.queues["sms"].send([(QueueMessage.about(clinic.reminder("r")).body, 0)])
    clinic.wait(5)
    assert (clinic.sms.calls, len(clinic.queues["sms"])) == ([], 0)


def test_an_unreadable_message_goes_to_the_dlq_and_harms_no_other(clinic):
    clinic.faults.tick_missed = 1  # or the sweep would set it aside
    clinic.queues["sms"].send([("junk", 0)])
    clinic.wait(30)
    assert (len(clinic.queues["sms"]), len(clinic.dlqs["sms"])) == (0, 1)


def test_a_few_reminders_that_look_like_an_account_problem_do_not_stop_the_rest(open_clinic):
    clinic = open_clinic(concurrency=2)
    clinic.sms.behaviour = lambda r: (BAD_ACCOUNT, False) if "bad" in r.id else (ACCEPTED, True)
    clinic.add(*numbered(6, "bad"), life=3600)
    clinic.add(*numbered(50))
    clinic.wait(400)
    assert len(clinic.sms.deliveries) == 50


def test_an_old_incident_does_not_hold_back_the_next_burst(clinic):
    clinic.answer(then=BAD_ACCOUNT)
    clinic.add("r", life=600)
    clinic.wait(3600)
    clinic.answer()
    clinic.add(*numbered(30), due_in=300)
    clinic.wait(305)
    assert len(clinic.sms.deliveries) == 30


def test_a_passing_store_fault_makes_no_unknown(clinic):
    clinic.add(*numbered(200), due_in=10)
    clinic.wait(5)
    clinic.faults.throttled = clinic.faults.reply_lost = 0.02
    clinic.wait(1200)
    assert clinic.states() == {"sent": 200}
