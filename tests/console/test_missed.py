"""Missed reminders stay on the card for a day, or until somebody acknowledges them."""

from dataclasses import replace

import pytest

from duebell.domain.record import utc
from tests.console.screen import Screen
from tests.support.builders import REJECTED
from tests.support.clinic import numbered
from tests.support.office import DAY, HOUR, PHONE, plan_with

WELL = "All is well"


def card(clinic, channel="sms"):
    return Screen(clinic, "read", widget="channel", channel=channel)


def expire(clinic, ids):
    clinic.call("pause", channel="sms")
    clinic.add(*ids, life=30)
    clinic.wait(200)
    clinic.call("resume", channel="sms")


def fail(clinic, ids):
    clinic.answer(*[REJECTED] * len(ids))
    clinic.add(*ids)
    clinic.wait(10)


@pytest.mark.parametrize(
    ("miss", "words"),
    [(expire, "4 reminders expired unsent"), (fail, "4 reminders failed (http-422)")],
)
def test_they_outlast_a_success_and_go_after_a_day(clinic, miss, words):
    miss(clinic, numbered(4))
    clinic.add("next")
    clinic.wait(DAY - HOUR)
    assert card(clinic).text.startswith(words)
    assert card(clinic, "email").text.startswith(WELL)
    clinic.wait(HOUR + 60)
    assert card(clinic).text.startswith(WELL)


def test_acknowledging_clears_only_those_that_the_card_showed(clinic):
    expire(clinic, numbered(2))
    seen = card(clinic)
    fail(clinic, ["later"])
    after = seen.press("Acknowledge").text
    assert after.startswith("Acknowledged 2 reminders.")
    assert ("expired" in after, "1 reminder failed" in after) == (False, True)
    assert seen.press("Acknowledge").text.startswith("An earlier click had acknowledged those.")
    assert WELL in card(clinic).press("Acknowledge").text


def test_it_refuses_if_the_index_had_not_shown_them_all(clinic):
    fail(clinic, numbered(2))
    refusal = clinic.call("acknowledge", channel="sms", before=utc(clinic.now), seen=1)
    assert ("more reminders were missed" in refusal["error"], clinic.status()["failed"]) == (
        True,
        2,
    )


def test_one_that_is_sent_again_is_no_longer_missed(clinic):
    fail(clinic, ["r"])
    clinic.call("resend-failed", code=REJECTED.code)
    clinic.wait(120)
    assert card(clinic).text.startswith(WELL)


def test_a_refused_text_is_on_its_own_card_although_its_fallback_had_no_address(open_office):
    office = open_office(plan=plan_with("2d"))
    office.answer(REJECTED)
    office.book()
    office.wait(120)
    assert (office.status()["failed"], office.status("email")["unreachable"]) == (1, 0)


def test_one_that_its_fallback_carried_is_not_missed(open_office):
    office = open_office(plan=plan_with("2d"))
    office.answer(REJECTED)
    office.book(email="ana@example.com")
    office.wait(120)
    assert "Acknowledge" not in card(office).buttons


def test_a_dead_number_is_shown_but_is_no_incident(open_office):
    office = open_office(plan=plan_with('2d, channels = ["sms"]'))
    office.send_receipts({PHONE: "twilio-30005"})
    office.book()
    assert (office.status()["unreachable"], office.status()["failed"]) == (1, 0)
    assert "1 reminder had no address, or did not arrive" in card(office).text


@pytest.mark.parametrize("step", ["2d", '2d, channels = ["sms"]'])
def test_one_that_a_daily_limit_dropped_is_missed_with_or_without_a_fallback(open_office, step):
    office = open_office(plan=plan_with(step))
    sms = replace(office.config.channels["sms"], address_daily_limit=1)
    office.config = replace(office.config, channels=office.config.channels | {"sms": sms})
    office.book()
    office.book("03-02 15:30", id="b", recipient="q")
    office.wait(120)
    assert card(office).text.startswith("1 reminder failed (address-daily-limit)")
    assert "resend-failed" not in card(office).text
