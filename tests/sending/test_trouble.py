"""Trouble with the sender is not the patient's fault."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from duebell.config.model import ChannelConfig, ProviderConfig
from duebell.domain.metrics import Metric
from duebell.domain.providers.provider import (
    AddressBlocked,
    Content,
    DeliveryStatus,
    InboundText,
    Outcome,
    Receipt,
    SendResult,
)
from duebell.domain.record import utc
from tests.support.builders import ACCEPTED, BAD_ACCOUNT, LOST, REJECTED, UNAVAILABLE, retry_after
from tests.support.clinic import numbered
from tests.support.office import HOUR, PHONE, plan_with

ONE_NUMBER = SendResult(Outcome.ACCOUNT_PROBLEM, "twilio-21606", may_be_address=True)
UNREGISTERED = Outcome.ACCOUNT_PROBLEM, "twilio-30034"
FILTERED = Outcome.REJECTED, "twilio-30007"
IDS = numbered(30)


@pytest.fixture
def twilio(open_clinic):
    """`refuses` gives the cause and code with which a receipt refuses a message, if one does."""
    channels = {"sms": ChannelConfig(provider="twilio", rate=10)}
    templates = {"visit": {"": {"sms": Content("Room {{ room }}")}}}
    clinic = open_clinic(config={"channels": channels, "templates": templates})
    people = [{"id": f"p-{id}", "phone": f"+120255501{n:02}"} for n, id in enumerate(IDS)]
    clinic.take([{"kind": "recipient"} | each for each in people])
    clinic.refuses, clinic.arrived, clinic.reports_delivery = lambda id: None, [], True
    clinic.lag_s = 1

    def report(call):
        receipt = Receipt(call.id, call.message.claim, DeliveryStatus.DELIVERED, "delivered")
        if refusal := clinic.refuses(call.id):
            cause, code = refusal
            receipt = Receipt(call.id, receipt.claim, DeliveryStatus.UNDELIVERED, code, cause=cause)
        else:
            clinic.arrived.append((call.id, call.message.content.text))
        if refusal or clinic.reports_delivery:
            clinic.kernel.spawn(lambda: clinic.tell(receipt), clinic.now + clinic.lag_s)

    clinic.sms.on_call = report
    return clinic


def refuse_by_receipt(clinic, lag_s=1):
    def report(call):
        status, (cause, code) = DeliveryStatus.UNDELIVERED, UNREGISTERED
        receipt = Receipt(call.id, call.message.claim, status, code, cause=cause)
        clinic.kernel.spawn(lambda: clinic.tell(receipt), clinic.now + lag_s)

    clinic.sms.on_call = report


def kind(clinic):
    return (clinic.status()["trouble"] or {}).get("kind")


def refuse(clinic, result, ids=None):
    clinic.sms.behaviour = lambda m: (result, False) if not ids or m.id in ids else (ACCEPTED, True)


@pytest.mark.parametrize("reports_delivery", [True, False])
@pytest.mark.parametrize(
    ("refusal", "trouble"),
    [(UNREGISTERED, "account"), (FILTERED, "rejecting")],
)
def test_a_refusal_by_receipt_stops_the_provider_and_loses_nothing(
    twilio, refusal, trouble, reports_delivery
):
    twilio.refuses, twilio.reports_delivery = lambda id: refusal, reports_delivery
    twilio.add(*IDS, data={"room": "4"})
    twilio.wait(600)
    assert (kind(twilio), twilio.status()["backlog"]) == (trouble, 30)
    assert twilio.metrics[Metric.ACCOUNT_PROBLEMS]
    assert len(twilio.sms.calls) < 30 + 600 / 15
    twilio.refuses = lambda id: None
    twilio.wait(600)
    assert (sorted(twilio.arrived), kind(twilio)) == ([(id, "Room 4") for id in sorted(IDS)], None)


def test_a_receipt_that_concerns_one_message_is_final(twilio):
    twilio.refuses = lambda id: FILTERED if id == "r-3" else None
    twilio.add(*IDS[:20], data={"room": "4"})
    twilio.add(*IDS[20:], data={"room": "4"}, due_in=60)
    twilio.wait(600)
    assert twilio.states() == {"delivered": 29, "undelivered": 1}


def test_one_text_that_arrives_does_not_put_the_blame_on_the_others(twilio):
    twilio.refuses = lambda id: None if id == "r-29" else UNREGISTERED
    twilio.add(*IDS[:29], data={"room": "4"})
    twilio.add("r-29", data={"room": "4"}, due_in=600)
    twilio.wait(1200)
    twilio.refuses = lambda id: None
    twilio.wait(1500)
    assert twilio.states() == {"delivered": 30}


@pytest.mark.parametrize("refusal", [UNREGISTERED, FILTERED])
def test_texts_that_may_be_billed_are_tried_less_and_less_often(twilio, refusal):
    twilio.refuses = lambda id: refusal
    twilio.add(*IDS[:5], data={"room": "4"})
    twilio.wait(5 * HOUR)
    assert max(Counter(call.id for call in twilio.sms.calls).values()) < 20


def test_so_is_a_text_for_a_family_whose_later_visit_rode_early(open_office):
    plan = plan_with('1d, template = "family", channels = ["sms"]')
    office = open_office('[templates.family]\nsms = "{{ visits | length }}"\n', plan)
    refuse_by_receipt(office)
    visit, starts = {"kind": "appointment", "phone": PHONE}, {"a": "11:30", "b": "17:00"}
    office.take(
        [
            visit | {"id": id, "recipient": id, "start": f"2027-03-02T{at}"}
            for id, at in starts.items()
        ]
    )
    office.wait(4.5 * HOUR)
    assert 5 < len(office.sms.calls) < 20


@pytest.mark.parametrize("lag_s", [1, 8, 25])
def test_a_text_that_a_receipt_refused_goes_to_the_backup_next(twilio, lag_s):
    sms = replace(twilio.config.channels["sms"], backup=ProviderConfig(provider="aws-sms"))
    twilio.config = replace(twilio.config, channels={"sms": sms})
    refuse_by_receipt(twilio, lag_s)
    twilio.add("r-0", data={"room": "4"})
    twilio.wait(120)
    assert (len(twilio.sms.calls), twilio.backup.deliveries.total()) == (1, 1)


def test_a_refusal_by_receipt_does_not_let_the_next_call_come_too_soon(twilio):
    twilio.config = replace(
        twilio.config, channels={"sms": ChannelConfig(provider="twilio", rate=0.1)}
    )
    refuse_by_receipt(twilio)
    twilio.add(*IDS[:3], data={"room": "4"})
    twilio.wait(120)
    assert min(b.left_at - a.left_at for a, b in pairwise(twilio.sms.calls)) > 9


def test_slow_receipts_do_not_pass_for_a_provider_that_is_well(twilio):
    twilio.refuses, twilio.lag_s = lambda id: UNREGISTERED, 90
    twilio.add(*IDS, data={"room": "4"})
    twilio.wait(100)
    for _ in range(40):
        twilio.wait(30)
        assert kind(twilio) == "account"


def test_a_step_that_one_carrier_refuses_moves_on_to_its_next_channel(open_office):
    office = open_office(plan=plan_with("2d"))
    refuse_by_receipt(office)
    office.book(email="ana@example.com")
    office.wait(600 + 180)
    assert office.vendors["email"].deliveries.total() == 1


def test_minutes_of_too_fast_receipts_leave_no_crawl(twilio):
    twilio.refuses = lambda id: (Outcome.THROTTLED, "twilio-30001")
    twilio.add(*IDS, data={"room": "4"})
    twilio.wait(300)
    twilio.refuses = lambda id: None
    twilio.wait(420)
    assert (twilio.states(), twilio.status()["rate"]) == ({"delivered": 30}, 6)


@pytest.mark.parametrize("by_operator", [False, True])
@pytest.mark.parametrize("change", [{"status": "cancelled"}, {"start": "03-02 15:30"}])
def test_a_refused_text_stays_unsent_once_its_visit_has_changed(open_office, by_operator, change):
    office = open_office(plan=plan_with('2d, channels = ["sms"]'))
    office.answer(REJECTED if by_operator else ACCEPTED)
    office.book()
    [first], (cause, code) = office.sms.calls, UNREGISTERED
    office.book(**change)
    if by_operator:
        assert office.call("resend-failed", code=REJECTED.code)["resent"] == 0
    else:
        status = DeliveryStatus.UNDELIVERED
        office.tell(Receipt(first.id, first.message.claim, status, code, cause=cause))
    office.wait(400)
    assert office.state(first.id) == ("failed" if by_operator else "undelivered")


def test_a_receipt_that_says_too_fast_cuts_the_rate_once(twilio):
    too_fast = iter([(Outcome.THROTTLED, "twilio-30022")] * 5)
    twilio.refuses = lambda id: next(too_fast, None)
    twilio.add(*IDS, data={"room": "4"})
    twilio.wait(300)
    assert (twilio.states(), twilio.status()["rate"]) == ({"delivered": 30}, 6)


def test_a_cancel_holds_although_it_came_after_the_send(twilio):
    twilio.sms.on_call = lambda call: None
    twilio.add("r-0", data={"room": "4"})
    twilio.wait(10)
    assert "already been sent" in twilio.call("cancel", id="r-0")["error"]
    claim, (cause, code) = twilio.sms.calls[0].message.claim, UNREGISTERED
    twilio.tell(Receipt("r-0", claim, DeliveryStatus.UNDELIVERED, code, cause=cause))
    twilio.wait(600)
    assert (twilio.state("r-0"), len(twilio.sms.calls)) == ("undelivered", 1)


def test_data_is_kept_only_while_a_text_may_have_to_go_again(twilio):
    twilio.add("r-0", data={"room": "4"})
    twilio.wait(10)
    twilio.reports_delivery = False
    twilio.add("r-1", data={"room": "4"}, life=300)
    twilio.wait(10)
    assert ["room" in twilio.reminder(id).data for id in ("r-0", "r-1")] == [False, True]
    twilio.wait(420)
    assert twilio.reminder("r-1").data == "{}"


def test_the_same_rejection_for_several_addresses_stops_the_provider(clinic):
    refuse(clinic, REJECTED)
    clinic.add(*numbered(12))
    clinic.wait(600)
    assert (kind(clinic), clinic.states()["failed"]) == ("rejecting", 0)
    clinic.answer()
    clinic.wait(600)
    assert (clinic.states(), kind(clinic)) == ({"sent": 12}, None)


def test_those_that_really_are_bad_fail_once_another_goes_through(clinic):
    refuse(clinic, REJECTED, numbered(12))
    clinic.add(*numbered(12))
    clinic.add("good", due_in=60)
    clinic.wait(1200)
    assert clinic.states() == {"failed": 12, "sent": 1}


@pytest.mark.parametrize("bad", [25, 60])
def test_many_bad_numbers_do_not_take_every_probe(clinic, bad):
    refuse(clinic, REJECTED, numbered(bad, "bad"))
    clinic.add(*numbered(bad, "bad"))
    clinic.add(*numbered(20), due_in=600)
    clinic.wait(600 + 420)
    assert clinic.states()["sent"] == 20


@pytest.mark.parametrize("count", [3, 10])
def test_a_next_channel_with_no_address_does_not_hide_the_rejection(open_office, count):
    office = open_office(plan=plan_with("2d"))
    refuse(office, REJECTED)
    visit = {"kind": "appointment", "start": "2027-03-02T11:30"}
    office.take(
        [
            visit | {"id": f"a{n}", "recipient": f"p{n}", "phone": f"+1202555010{n}"}
            for n in range(count)
        ]
    )
    office.wait(300)
    office.answer()
    office.wait(900)
    too_few_to_stop_it = count < 5
    assert office.call("resend-failed", code=REJECTED.code)["resent"] == count * too_few_to_stop_it
    office.wait(60)
    assert office.states() == {"sent": count}


def test_an_old_lost_reply_does_not_make_one_wait_an_outage(open_clinic):
    clinic, failing_s = open_clinic(for_days=False), []
    clinic.on_metrics = lambda channel, values: failing_s.append(values.get(Metric.TROUBLE, 0))
    clinic.answer(LOST, retry_after(90))
    clinic.add("a")
    clinic.add("b", due_in=900)
    clinic.wait(1200)
    assert (max(failing_s), clinic.state("b")) == (0, "sent")


def test_many_rejections_for_one_address_stop_nothing(clinic):
    refuse(clinic, REJECTED)
    clinic.add(*numbered(12), recipient="p")
    clinic.wait(30)
    assert (clinic.states(), kind(clinic), len(clinic.sms.calls)) == (
        {"failed": 12},
        "rejecting",
        12,
    )


def test_a_code_that_may_concern_one_number_fails_it_once_others_go_through(clinic):
    refuse(clinic, ONE_NUMBER, ["odd"])
    clinic.add("odd")
    clinic.add(*numbered(3), due_in=5)
    clinic.wait(HOUR)
    assert clinic.states() == {"sent": 3, "failed": 1}
    assert Counter(call.id for call in clinic.sms.calls)["odd"] <= 5
    assert kind(clinic) is None


def test_while_nothing_goes_through_that_code_fails_nobody(clinic):
    refuse(clinic, ONE_NUMBER)
    clinic.add(*numbered(8))
    clinic.wait(HOUR)
    clinic.answer()
    clinic.wait(600)
    assert clinic.states() == {"sent": 8}


def test_an_operator_sends_failed_ones_again_by_code(twilio):
    twilio.sms.on_call = lambda call: None
    twilio.answer(REJECTED, REJECTED, REJECTED, SendResult(Outcome.REJECTED, "other"))
    for id, life in {"r-0": HOUR, "r-1": 20, "r-2": HOUR, "r-3": HOUR}.items():
        twilio.add(id, life=life, data={"room": id})
        twilio.wait(10)
    twilio.call("cancel", id="r-2")
    for dry_run, resent in ((True, 1), (False, 1), (False, 0)):
        done = twilio.call("resend-failed", code="http-422", dry_run=dry_run)
        assert (done["resent"], done["not_resent"]) == (resent, 2)
    twilio.wait(30)
    assert [call.message.content.text for call in twilio.sms.calls[4:]] == ["Room r-0"]


@pytest.mark.parametrize("result", [BAD_ACCOUNT, UNAVAILABLE, retry_after(3600)])
def test_a_step_moves_on_to_its_next_channel_in_good_time(open_office, result):
    office = open_office(plan=plan_with("1d"))
    refuse(office, result)
    visit = {"kind": "appointment", "start": "2027-03-02T10:10", "phone": PHONE}
    office.take([visit | {"id": id, "recipient": id, "email": f"{id}@example.com"} for id in IDS])
    office.wait(600 + 600 + 240)  # until it is due, the wait, and ticks for each channel
    assert len(office.vendors["email"].deliveries) == 30
    office.answer()
    office.wait(2 * HOUR)
    assert not office.sms.deliveries


def test_with_no_other_address_it_waits_for_its_own_channel(open_office):
    office = open_office(plan=plan_with("2d"))
    refuse(office, BAD_ACCOUNT)
    office.book()
    office.wait(HOUR)
    office.answer()
    office.wait(600)
    assert office.sms.deliveries.total() == 1


def test_a_pause_moves_nothing_on(open_office):
    office = open_office(plan=plan_with("2d"))
    refuse(office, BAD_ACCOUNT)
    office.book(email="a@example.com")
    office.call("pause", channel="sms")
    office.wait(HOUR)
    assert not office.vendors["email"].calls


def test_refused_calls_do_not_spend_the_daily_limit(open_clinic):
    clinic = open_clinic(daily_limit=25)
    refuse(clinic, BAD_ACCOUNT)
    clinic.add(*numbered(40, "gone"), life=1800)
    clinic.add(*numbered(30))
    clinic.wait(2 * HOUR)
    clinic.answer()
    clinic.wait(900)
    assert clinic.sms.deliveries.total() == 25


def test_resending_waits_for_a_block_to_be_lifted(twilio):
    twilio.sms.on_call = lambda call: None
    twilio.answer(SendResult(Outcome.BAD_ADDRESS, "twilio-21211"))
    twilio.add("r-0", data={"room": "4"})
    twilio.wait(10)
    assert twilio.call("resend-failed", code="21211")["other_codes"] == ["twilio-21211"]
    done = twilio.call("resend-failed", code="twilio-21211")
    assert (done["resent"], done["blocked"]) == (0, 1)
    twilio.call("lift-blocks", reason="bad-address")
    twilio.call("resend-failed", code="twilio-21211")
    twilio.wait(30)
    assert twilio.state("r-0") == "sent"


@pytest.mark.parametrize("pasted", ["", "2025550143", "202-555-0143", "a@example.org", "A B"])
def test_what_is_no_code_stays_out_of_the_audit_log(twilio, pasted):
    assert "such as twilio-21408" in twilio.call("resend-failed", code=pasted)["error"]


def test_an_operator_lifts_blocks_by_reason_and_date(clinic):
    phones = {id: f"+1202555014{n}" for n, id in enumerate(("old", "new", "stopped"))}
    clinic.take([{"kind": "recipient", "id": id, "phone": phone} for id, phone in phones.items()])
    clinic.tell(AddressBlocked("sms", phones["old"], "bad-address"))
    clinic.wait(60)
    since = utc(clinic.now)
    for id in ("new", "stopped"):
        clinic.tell(AddressBlocked("sms", phones[id], "bad-address"))
    clinic.tell(InboundText("1", phones["stopped"], "STOP"))
    for dry_run in (True, False):
        done = clinic.call("lift-blocks", reason="bad-address", since=since, dry_run=dry_run)
        assert (done["lifted"], done["still_blocked"]) == (2, 1)
    blocked = [clinic.call("recipient", recipient=id)["blocked"].get("sms") for id in phones]
    assert blocked == ["bad-address", None, "stop"]
    assert "reason" in clinic.call("lift-blocks", reason="stop")["error"]
