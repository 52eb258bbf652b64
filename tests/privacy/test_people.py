from datetime import datetime

import msgspec
import pytest

from duebell.config.model import ChannelConfig
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import (
    AddressBlocked,
    Content,
    DeliveryStatus,
    InboundText,
    Outcome,
    Receipt,
    SendResult,
)
from duebell.privacy.consent import unsubscribe
from duebell_tools.simulator.quota import Quota
from tests.support.builders import LOST
from tests.support.clinic import numbered

PHONE = "+12025550143"
DEFAULT = {"sms": Content("Room {{ room }}"), "email": Content("{{ unsubscribe_url }}", "Visit")}
TEMPLATES = {"visit": {"": DEFAULT, "es": {"sms": Content("Sala {{ room }}")}}}
CHANNELS = {"sms": ChannelConfig(provider="twilio"), "email": ChannelConfig(provider="ses")}


@pytest.fixture
def family(open_clinic):
    def opened(**settings):
        clinic = open_clinic(config={"templates": TEMPLATES, "channels": CHANNELS}, **settings)
        person(clinic, "ann", phone="(202) 555-0143", email="Ann@Example.com")
        person(clinic, "bob", phone=PHONE, language="es-MX")
        return clinic

    return opened


@pytest.fixture
def clinic(family):
    return family()


def person(clinic, id, **details):
    taken = clinic.call("import", records=[{"kind": "recipient", "id": id} | details])
    return next(name for name, count in taken.items() if count == 1)


def remind(clinic, id, recipient="ann", **fields):
    clinic.add(id, recipient=recipient, **{"data": {"room": "4"}} | fields)
    clinic.wait(5)
    return clinic.state(id), clinic.reminder(id).reason


def receipt(clinic, status, call=-1):
    message = clinic.sms.calls[call].message
    clinic.tell(Receipt(message.id, message.claim, status, "code"))


def text(clinic, words, id=None):
    clinic.tell(InboundText(id or str(clinic.now), PHONE, words))
    clinic.wait(1)


def test_the_text_is_in_the_recipients_language_and_goes_to_their_latest_address(clinic):
    remind(clinic, "r-1")
    remind(clinic, "r-2", "bob", due_in=60)
    person(clinic, "bob", phone="202-555-0177")
    clinic.wait(60)
    letters = [(call.message.to, call.message.content.text) for call in clinic.sms.calls]
    assert letters == [(PHONE, "Room 4"), ("+12025550177", "Sala 4")]


def test_an_absent_field_is_kept_and_a_blank_one_cleared(clinic):
    assert person(clinic, "ann", phone="202.555.0143") == "unchanged"
    assert person(clinic, "ann", phone="") == "updated"
    assert remind(clinic, "r-1") == ("failed", "no-address")
    assert remind(clinic, "r-2", channel="email")[0] == "sent"


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"data": {"room": None}}, "needs room"), ({"template": "x"}, "no sms text")],
)
def test_what_could_not_be_worded_is_rejected_at_import(clinic, change, cause):
    (rejection,) = clinic.call("import", records=[clinic.record("r") | change])["rejections"]
    assert cause in rejection["cause"]


def test_the_rate_counts_segments(clinic):
    clinic.add(*numbered(21), recipient="ann", data={"room": "x" * 400}, due_in=10)
    clinic.wait(30)
    assert 5.9 < clinic.sms.calls[-1].arrived_at - clinic.sms.calls[0].arrived_at < 6.3


def test_quiet_hours_are_the_recipients_and_bound_the_providers_deadline(family):
    evening = datetime.fromisoformat("2027-03-01T20:30+01:00").timestamp()
    clinic = family(start_at=evening)
    person(clinic, "ann", timezone="europe/berlin")
    remind(clinic, "r")
    assert clinic.sms.calls[0].message.deliver_by == evening + 1800


@pytest.mark.parametrize(
    ("statuses", "state"),
    [
        ([DeliveryStatus.DELIVERED, DeliveryStatus.ACCEPTED], "delivered"),
        (
            [DeliveryStatus.UNDELIVERED, DeliveryStatus.ACCEPTED, DeliveryStatus.UNDELIVERED],
            "undelivered",
        ),
        ([DeliveryStatus.DELIVERED, DeliveryStatus.UNDELIVERED], "delivered"),
        ([DeliveryStatus.ACCEPTED], "sent"),
    ],
)
def test_receipts_settle_an_unknown_and_only_advance(clinic, statuses, state):
    clinic.answer(LOST)
    assert remind(clinic, "r")[0] == "unknown"
    for status in statuses:
        receipt(clinic, status)
    assert clinic.state("r") == state


def test_a_receipt_may_come_before_the_outcome(family):
    clinic = family(quota=Quota(rate=10, latency_s=8))
    assert remind(clinic, "r")[0] == "sending"
    receipt(clinic, DeliveryStatus.DELIVERED)
    clinic.wait(60)
    assert clinic.state("r") == "delivered"


def test_an_earlier_calls_failure_says_nothing_of_the_resend(clinic):
    clinic.answer(LOST)
    remind(clinic, "r")
    clinic.call("resolve", id="r", **{"as": "resend"})
    clinic.wait(5)
    receipt(clinic, DeliveryStatus.UNDELIVERED, call=0)
    assert clinic.state("r") == "sent"


def test_stop_covers_the_phone_outlasts_imports_and_start_undoes_it(clinic):
    text(clinic, " stop. ")
    person(clinic, "cy", phone=PHONE)
    assert {remind(clinic, n, n) for n in ("ann", "bob", "cy")} == {("suppressed", "stop")}
    assert remind(clinic, "mail", channel="email")[0] == "sent"
    text(clinic, "START", id="start")
    assert remind(clinic, "r-1")[0] == "sent"
    text(clinic, "STOP")
    text(clinic, "START", id="start")  # delivered to us again
    assert remind(clinic, "r-2")[0] == "suppressed"


def test_yes_does_not_undo_an_opt_out_but_opt_in_does(clinic):
    assert clinic.call("opt-out", recipient="ann", channel="sms")["blocked"] == {"sms": "opted-out"}
    text(clinic, "Yes")
    assert remind(clinic, "r-1", "bob")[0] == "suppressed"
    person(clinic, "ann", phone="202-555-0177")
    assert remind(clinic, "r-2")[0] == "suppressed"
    clinic.call("opt-in", recipient="ann")
    assert remind(clinic, "r-3")[0] == "sent"


def test_an_opt_out_needs_no_recipient_record(open_clinic):
    clinic = open_clinic()
    clinic.add("r", due_in=30)
    clinic.call("opt-out", recipient="p-r")
    clinic.wait(60)
    assert (clinic.state("r"), clinic.sms.calls) == ("suppressed", [])


@pytest.mark.parametrize(
    ("outcome", "state"), [(Outcome.OPTED_OUT, "suppressed"), (Outcome.BAD_ADDRESS, "failed")]
)
def test_the_providers_own_refusal_of_an_address_stops_all_later_calls(clinic, outcome, state):
    clinic.answer(SendResult(outcome, "code"))
    assert remind(clinic, "r-1")[0] == state
    assert (remind(clinic, "r-2", "bob")[0], len(clinic.sms.calls)) == ("suppressed", 1)


def test_a_complaint_finds_the_address_in_any_case(clinic):
    clinic.tell(AddressBlocked("email", "ann@example.COM", "complaint"))
    assert remind(clinic, "r", channel="email") == ("suppressed", "complaint")


def test_the_unsubscribe_link(clinic):
    def click(token):
        return clinic.run_to_end("hooks", lambda deps, _: unsubscribe(deps, token))

    remind(clinic, "r-1", channel="email")
    link = clinic.vendors["email"].calls[0].message.content.text
    assert not click("A" * 24)
    assert click(link.rpartition("/")[2])
    assert remind(clinic, "r-2", channel="email") == ("suppressed", "unsubscribed")


def test_replies_are_kept_once_and_in_order(clinic):
    remind(clinic, "r-2", "bob")
    for id, words in [("1", "can't come"), ("1", "can't come"), ("2", "STOP"), ("3", "Cancel")]:
        text(clinic, words, id)
    replies = clinic.call("replies")["replies"]
    assert [(r["recipient"], r["reminder"], r["text"], r["effect"]) for r in replies] == [
        ("bob", "r-2", "can't come", ""),
        ("bob", "r-2", "STOP", "opted-out"),
        ("bob", "r-2", "Cancel", "opted-out"),
    ]


def test_erasure_leaves_hashes_and_a_sibling_and_holds_against_imports(clinic):
    remind(clinic, "gone", data={"room": "oncology"})
    text(clinic, "my biopsy")
    remind(clinic, "pending", due_in=60)
    remind(clinic, "sibling", "bob", due_in=60)
    assert clinic.call("erase", recipient="ann")["deleted"] == {"reminder": 2, "reply": 1}
    receipt(clinic, DeliveryStatus.DELIVERED)
    assert person(clinic, "ann", email="ann@example.com") == "stale"
    again = [clinic.record("new", recipient="ann"), clinic.record("gone", recipient="ann-2")]
    taken = clinic.call("import", records=again)
    assert (taken["rejected"], taken["stale"]) == (1, 1)
    clinic.wait(900)
    table = msgspec.json.encode(clinic.store.dump()).decode()
    assert not [w for w in ('"ann"', "Ann@", "oncology", "biopsy", "pending") if w in table]
    assert clinic.sms.deliveries == {"gone": 1, "sibling": 1}


def test_erasure_finishes_though_the_index_lagged(clinic):
    clinic.faults.index_lag_s = 300
    clinic.add("r", recipient="ann", data={"room": "4"}, due_in=9000)
    assert clinic.call("erase", recipient="ann")["deleted"] == {}
    clinic.wait(900)
    assert clinic.reminder("r") is None


def test_erasure_finds_a_reply_from_an_earlier_phone(clinic):
    clinic.tell(InboundText("1", "+12025550188", "is this the clinic?"))
    for phone in ("202-555-0188", "202-555-0199"):
        person(clinic, "cy", phone=phone)
    clinic.wait(1)
    assert clinic.call("erase", recipient="cy")["deleted"] == {"reply": 1}


def test_an_erasure_stops_a_send_before_the_reminder_is_deleted(open_clinic):
    clinic = open_clinic()
    clinic.add("r", due_in=30)
    clinic.wait(5)
    clinic.store.put(Recipient(id=clinic.reminder("r").recipient_key, erased=True))
    clinic.wait(60)
    assert (clinic.reminder("r").reason, clinic.sms.calls) == ("erased", [])
