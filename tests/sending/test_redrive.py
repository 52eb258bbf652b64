import pytest

from duebell.domain.bookkeeping import UnreadableMessage
from tests.support.builders import THROTTLED, retry_after
from tests.support.clinic import numbered


@pytest.fixture
def clinic(open_clinic):
    """Twelve dead letters, three of which expire at 300 s, and a provider that is well again."""
    clinic = open_clinic(attempts=1)
    clinic.answer(then=retry_after(1))
    clinic.add(*numbered(9))
    clinic.add(*numbered(3, "brief"), life=300)
    assert clinic.run_until(lambda: len(clinic.dlqs["sms"]) == 12, 100)
    clinic.answer()
    return clinic


def redrive(clinic, **options):
    clinic.call("redrive", channel="sms", **options)
    clinic.run_until(lambda: progress(clinic)["state"] != "running", 900)
    return tuple(progress(clinic)[key] for key in ("state", "redriven", "discarded", "slices"))


def progress(clinic):
    return clinic.call("redrive-progress", channel="sms")


def test_nothing_is_redriven_unasked(clinic):
    clinic.wait(3600)
    assert (clinic.sms.deliveries, clinic.states()) == ({}, {"dead": 9, "expired": 3})
    assert clinic.status()["dlq_oldest_age_s"] > 3500


def test_only_what_is_still_wanted_goes(clinic):
    clinic.call("cancel", id="r-0")
    clinic.wait(400)
    preview = clinic.call("redrive", channel="sms", slice=5, dry_run=True)
    assert (preview["redriven"], preview["discarded"], preview["slices"]) == (8, 4, 3)
    assert redrive(clinic, slice=5) == ("done", 8, 4, 3)
    assert clinic.sms.deliveries == dict.fromkeys(numbered(9)[1:], 1)
    assert len(clinic.dlqs["sms"]) == 0


def test_it_waits_half_a_minute_after_a_refusal(clinic):
    refused_at = clinic.sms.calls[-1].answered_at
    assert redrive(clinic) == ("done", 12, 0, 1)
    assert min(c.arrived_at for c in clinic.sms.calls if c.delivered) > refused_at + 30


def test_it_waits_for_a_pause_and_the_schedule_carries_it_on(clinic):
    clinic.call("pause", channel="sms")
    clinic.call("redrive", channel="sms", slice=1)
    clinic.wait(400)
    assert (progress(clinic)["redriven"], len(clinic.dlqs["sms"])) == (0, 12)
    assert "resumed" in progress(clinic)["waiting_for"]
    clinic.faults.tick_missed = 1
    clinic.call("resume", channel="sms")
    clinic.faults.stop()
    clinic.wait(300)
    assert clinic.states() == {"sent": 9, "expired": 3}


def test_a_slice_that_dies_again_stops_it(clinic):
    clinic.answer(then=THROTTLED)
    assert redrive(clinic, slice=2) == ("stopped", 2, 0, 1)
    clinic.wait(60)
    assert len(clinic.dlqs["sms"]) == 12


def test_a_dead_reminder_whose_message_was_lost_is_found(clinic):
    for delivery in clinic.dlqs["sms"].receive(10):
        clinic.dlqs["sms"].delete(delivery)
    assert redrive(clinic)[:2] == ("done", 12)


def test_an_unreadable_message_is_counted_and_set_aside(clinic):
    clinic.dlqs["sms"].send([("junk", 0)])
    assert redrive(clinic)[:3] == ("done", 12, 1)
    assert [kept.body for kept in clinic.store.all(UnreadableMessage)] == ["junk"]


def test_once_all_has_expired_the_dlq_empties_by_itself(clinic):
    clinic.wait(6 * 3600 + 300)
    assert (clinic.states(), len(clinic.dlqs["sms"])) == ({"expired": 12}, 0)
    assert clinic.status()["dlq_oldest_age_s"] == 0
