"""A carrier's daily cap stops only that carrier's texts."""

from collections import Counter
from datetime import datetime

import pytest

from duebell.domain.metrics import Metric
from duebell.domain.providers.carrier_caps import cap_ends_at
from duebell.domain.providers.provider import DeliveryStatus, Outcome, Receipt, SendResult
from duebell.domain.record import epoch
from tests.console.screen import Screen
from tests.support.builders import ACCEPTED
from tests.support.office import HOUR, PHONE, plan_with

CODE = "twilio-30023"
MIDNIGHT = epoch("2027-03-02T00:00-08:00")
ONLY_SMS = '2d, channels = ["sms"]'


@pytest.fixture(params=["by receipt", "at once"])
def cap(request):
    def start(office, is_capped=lambda phone: True):
        def is_refused(message):
            return is_capped(message.to) and office.now < MIDNIGHT

        def report(call):
            receipt = Receipt(call.id, call.message.claim, DeliveryStatus.DELIVERED, "delivered")
            if is_refused(call.message):
                status, cause = DeliveryStatus.UNDELIVERED, Outcome.CARRIER_CAP
                receipt = Receipt(call.id, receipt.claim, status, CODE, cause=cause)
            if call.delivered:
                office.kernel.spawn(lambda: office.tell(receipt), office.now + 1)

        office.sms.on_call = report
        if request.param == "at once":
            refusal = SendResult(Outcome.CARRIER_CAP, CODE), False
            office.sms.behaviour = lambda m: refusal if is_refused(m) else (ACCEPTED, True)

    return start


def test_the_other_carriers_texts_are_not_held_up(open_office, cap):
    office = open_office(plan=plan_with(ONLY_SMS))
    cap(office, lambda phone: int(phone[-2:]) < 28)
    visit = {"kind": "appointment", "start": "2027-03-02T15:30"}
    office.take(
        [
            visit | {"id": f"a{n}", "recipient": f"p{n}", "phone": f"+120255501{n:02}"}
            for n in range(100)
        ]
    )
    office.wait(HOUR)
    calls = office.sms.calls
    assert (len(calls), calls[-1].left_at - calls[0].left_at < 12) == (100, True)
    assert office.states() == {"delivered": 72, "scheduled": 28}
    assert (office.metrics[Metric.CARRIER_CAPPED], office.metrics[Metric.ACCOUNT_PROBLEMS]) == (
        28,
        0,
    )
    assert (office.status()["trouble"], office.status()["oldest_age_s"]) == (None, 0)
    card = Screen(office, "read", widget="channel", channel="sms").text
    assert "T-Mobile's daily cap is reached It ends at 2027-03-02 03:01" in card
    office.wait(22 * HOUR)
    assert office.states() == {"delivered": 100}
    assert max(Counter(call.id for call in calls).values()) == 2
    assert calls[100].left_at >= epoch("2027-03-02T08:00-05:00")  # Quiet hours end then.


def test_a_capped_reminder_takes_its_next_channel(open_office, cap):
    office = open_office(plan=plan_with("2d"))
    cap(office)
    office.book(email="ana@example.com")
    office.wait(120)
    assert office.texts() == [f"{PHONE} 03-02 11:30", "ana@example.com 03-02 11:30"]


def test_it_waits_for_midnight_if_its_next_channel_has_no_address(open_office, cap):
    office = open_office(plan=plan_with("2d"))
    cap(office)
    office.book()
    office.wait(24 * HOUR)
    assert [call.left_at > MIDNIGHT for call in office.sms.calls] == [False, True]
    assert office.states() == {"delivered": 1}


@pytest.mark.parametrize("start", ["03-01 18:00", "03-02 07:30"])
def test_it_is_listed_at_once_if_midnight_or_the_end_of_quiet_hours_is_too_late(
    open_office, cap, start
):
    office = open_office(plan=plan_with(ONLY_SMS))
    cap(office)
    office.book(start)
    office.wait(120)
    assert (office.states(), list(office.calls(day=f"2027-{start[:5]}"))) == ({"failed": 1}, ["a"])
    assert office.status()["failed_codes"] == [CODE]


def test_an_operator_sends_it_again_once_the_cap_is_raised(open_office, cap):
    office, capped = open_office(plan=plan_with(ONLY_SMS)), {PHONE}
    cap(office, capped.__contains__)
    office.book("03-01 18:00")
    office.wait(120)
    capped.clear()
    assert office.call("resend-failed", code=CODE)["resent"] == 1
    office.wait(120)
    assert office.states() == {"delivered": 1}


@pytest.mark.parametrize(
    ("called", "ends"),
    [
        ("2027-03-01T23:59:59-08:00", "2027-03-02T00:01-08:00"),
        ("2027-03-02T00:00:00-08:00", "2027-03-03T00:01-08:00"),
        ("2027-03-14T01:00:00-08:00", "2027-03-15T00:01-07:00"),
    ],
)
def test_the_day_ends_at_midnight_pacific(called, ends):
    assert cap_ends_at(epoch(called)) == datetime.fromisoformat(ends).timestamp()


def test_a_familys_text_is_refused_once_and_goes_as_one_text_the_next_morning(open_office, cap):
    family = '[templates.family]\nsms = "{{ visits | length }}"\n'
    office = open_office(family, plan_with('3d, template = "family", channels = ["sms"]'))
    cap(office)
    visit = {"kind": "appointment", "start": "2027-03-03T11:30", "phone": PHONE}
    office.take([visit | {"id": id, "recipient": id} for id in "abc"])
    assert office.texts(after=23 * HOUR) == [f"{PHONE} 3"] * 2
    assert office.states() == {"delivered": 3}
