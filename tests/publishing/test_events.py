"""The events that the table's stream gives, for what happens in a simulated clinic."""

from types import SimpleNamespace

import pytest

from duebell.aws.bus import NotPublished, changes_in, publish
from duebell.aws.items import to_item
from duebell.privacy.consent import address_key, unsubscribe
from duebell.publishing.events import ClinicEvent, events_of
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.stream import passes_filters
from tests.support.office import DAY, HOUR, PHONE, plan_with
from tests.support.talk import text

START = "2027-03-02T14:30:00Z"
VISIT = {"recipient": "p", "appointment": "a", "start": START}
EMAIL = "jo@example.com"


class Stream:
    """It has what the stack's filters let through."""

    def __init__(self, office):
        self.office, self.records, self._read = office, [], 0

        def recorded(old, new):
            if passes_filters(new):
                images = {"OldImage": old and to_item(old), "NewImage": to_item(new)}
                when = {"Keys": to_item(new), "ApproximateCreationDateTime": int(office.now)}
                self.records.append({"dynamodb": images | when})

        office.store.on_write = recorded

    @property
    def deps(self):
        return offline(self.office.config, StillRuntime(self.office.now), self.office.store)

    def events(self):
        """Since it was last asked. Asked twice, as after a crash, it gives the same."""
        self.office.wait(2)
        new, self._read = self.records[self._read :], len(self.records)
        first, again = (events_of(self.deps, changes_in(new)) for _ in range(2))
        assert first == again
        assert not [word for word in (PHONE[2:], EMAIL, "late") if word in str(first)]
        return first

    def said(self):
        return [(each.type, each.references) for each in self.events()]


@pytest.fixture
def office(open_office):
    office = open_office('[events]\nbus = "default"', plan_with("1d", "2h"))
    office.send_receipts()
    return office


@pytest.fixture
def stream(office):
    return Stream(office)


@pytest.fixture
def told(office, stream):
    office.book("03-02 09:30", email=EMAIL)
    return stream.said()


def test_a_text_that_arrives(office, told):
    reminder = office.shown("a")["reminders"][0]["id"]
    assert told == [("delivered", VISIT | {"reminder": reminder, "channel": "sms"})]


@pytest.mark.parametrize(
    ("words", "meaning", "event"),
    [
        ("C", "confirm", ("confirmed", VISIT | {"by": "sms"})),
        ("R", "rebook", ("wants-to-rebook", VISIT | {"by": "sms"})),
        ("STOP", "stop", ("opted-out", {"recipient": "p", "channel": "sms", "reason": "stop"})),
        ("running late", "other", None),
    ],
)
def test_a_reply(office, stream, told, words, meaning, event):
    id = text(office, words, id="once")["id"]
    text(office, words, id="once")
    replied = "replied", {"recipient": "p", "appointment": "a", "reply": id, "meaning": meaning}
    assert stream.said() == [*filter(None, [event]), replied]


def test_each_answer_has_its_own_id_and_later_changes_repeat_none(office, stream, told):
    for words in "CRC":
        text(office, words)
    assert len({each.id for each in stream.events() if each.type != "replied"}) == 3
    office.book("03-02 09:30", clinician="Roe")
    assert stream.said() == []


def test_an_unsubscribe_finds_a_patient_who_also_has_a_phone(stream, told):
    assert unsubscribe(stream.deps, address_key(stream.deps, "email", EMAIL))
    about = {"recipient": "p", "channel": "email", "reason": "unsubscribed"}
    assert stream.said() == [("opted-out", about)]


def test_a_stop_is_for_all_who_share_the_phone_and_so_is_a_start(office, stream, told):
    office.take([{"kind": "recipient", "id": "sister", "phone": PHONE}])
    for words, type in (("STOP", "opted-out"), ("START", "opted-in")):
        office.wait(2)
        text(office, words)
        whose = [about["recipient"] for each, about in stream.said() if each == type]
        assert sorted(whose) == ["p", "sister"]


def test_an_opt_in_on_a_shared_phone_is_for_one_until_the_next_stop(office, stream, told):
    def consents():
        return [(each, about["recipient"]) for each, about in stream.said() if "opted" in each]

    office.take([{"kind": "recipient", "id": "sister", "phone": PHONE}])
    office.wait(2)
    text(office, "STOP")
    consents()
    office.call("opt-in", recipient="p", channel="sms")
    assert consents() == [("opted-in", "p")]
    text(office, "STOP")
    assert consents() == [("opted-out", "p")]


def test_an_opt_out_by_staff_comes_once_for_each_channel(office, stream, told):
    office.call("opt-out", recipient="p")
    channels = sorted(about["channel"] for _, about in stream.said())
    assert channels == ["email", "push", "sms", "voice"]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [({"phone": ""}, "no-address"), ({}, "undelivered"), ({"sms_consent": False}, "opted-out")],
)
def test_a_visit_that_comes_on_the_call_list(office, stream, fields, reason):
    office.send_receipts({PHONE: "30003"})
    office.book("03-02 09:30", **fields)
    office.wait(180)
    assert stream.said() == [("not-reached", VISIT | {"reason": reason})]
    assert office.calls() == {"a": reason}


def test_a_held_visit_keeps_its_events_id_from_night_to_night(office, stream):
    ids = []
    for _ in range(2):
        office.send_file("appointment,recipient,start,status\na,p,2027-03-02 09:30,Bumped\n")
        ids += [(each.id, each.references["reason"]) for each in stream.events()]
    assert ids == [(ids[0][0], "row-rejected")] * 2


def test_a_patient_whom_an_email_reached_instead_is_not_called_unreached(office, stream):
    office.send_receipts({PHONE: "30003"})
    office.book("03-02 09:30", email=EMAIL)
    office.wait(180)
    assert [(type, about["channel"]) for type, about in stream.said()] == [("delivered", "email")]


def test_a_missing_receipt_is_awaited_until_the_visit_begins(office, stream):
    office.sms.on_call = lambda call: None
    office.book("03-02 09:30")
    assert stream.said() == []
    office.wait(DAY + HOUR)
    assert stream.said() == [("not-reached", VISIT | {"reason": "unknown"})]


def test_a_single_reminder_that_expires(office, stream):
    office.call("pause", channel="sms")
    office.configure('[templates.plain]\nsms = "Hello"')
    office.add("r", life=60, template="plain")
    office.wait(300)
    about = {"recipient": "p-r", "reminder": "r", "reason": "expired"}
    assert stream.said() == [("not-reached", about)]


def test_an_entry_that_eventbridge_refuses_fails_the_batch():
    sizes = []

    def put_events(**request):
        sizes.append(len(request["Entries"]))
        return {"Entries": [{"ErrorCode": "ThrottlingException"} if sizes[1:] else {}]}

    events = [ClinicEvent("delivered", str(n), START, {}) for n in range(12)]
    with pytest.raises(NotPublished):
        publish(SimpleNamespace(put_events=put_events), "default", "test", events)
    assert sizes == [10, 2]


def test_an_answer_that_no_longer_counts_is_withdrawn(office, stream, told):
    text(office, "C")
    reply = text(office, "wrong number")
    office.call("handle", id=reply["id"], texts="allow")
    office.book("03-05 09:30")
    events = [each for each in stream.events() if each.type in ("confirmed", "answer-withdrawn")]
    assert [each.references.get("reason") for each in events] == [
        None,
        "wrong-number",
        None,
        "moved",
    ]
    assert {each.references["start"] for each in events} == {START}


def test_a_confirmation_that_is_taken_back_is_withdrawn(office, stream, told):
    text(office, "C")
    text(office, "sorry, I can't make it after all")
    assert ("answer-withdrawn", VISIT | {"reason": "taken-back"}) in stream.said()


def test_a_hold_is_no_opt_out(office, stream, told):
    office.call("handle", id=text(office, "Too many texts")["id"])
    assert not {each.type for each in stream.events()} & {"opted-out", "opted-in"}


@pytest.mark.parametrize("reason", ["deceased", "wrong-number"])
def test_news_of_the_patient_can_put_a_told_visit_on_the_call_list(office, stream, told, reason):
    if reason == "deceased":
        office.take([{"kind": "recipient", "id": "p", "deceased": True}])
    else:
        office.take([{"kind": "recipient", "id": "p", "email": ""}])
        text(office, "wrong number")
    assert ("not-reached", VISIT | {"reason": reason}) in stream.said()


def test_a_merge_into_an_erased_chart_names_nobody(office, stream, told):
    office.take([{"kind": "recipient", "id": "q"}])
    office.call("erase", recipient="q")
    office.take([{"kind": "recipient", "id": "p", "merged_into": "q"}])
    assert stream.said() == []


def test_a_closure_and_its_reopening(office, stream, told):
    office.configure('[templates.closed]\nsms = "Closed"')
    day = {"location": "east", "day": "2027-03-02"}
    for _ in range(2):
        office.call("close", **day, template="closed")
        office.call("close", **day, template="closed", ignore_quiet_hours=True)
        office.call("reopen", **day)
    events = [each for each in stream.events() if each.type != "not-reached"]
    assert [(e.type, e.references) for e in events] == [
        ("closed", VISIT),
        ("reinstated", VISIT),
    ] * 2
    assert len({each.id for each in events}) == 4


def orders(stream):
    return [type for type, _ in stream.said() if type in ("closed", "cancelled", "reinstated")]


def test_a_cancellation_by_staff_and_its_undoing(office, stream, told):
    office.call("cancel", id="a")
    office.call("reinstate", id="a")
    assert orders(stream) == ["cancelled", "reinstated"]


def test_the_record_system_hears_nothing_of_its_own_changes(office, stream, told):
    office.call("cancel", id="a", by_api=True)
    office.book("03-02 09:30", id="b")
    office.call("cancel", id="b")
    assert orders(stream) == ["cancelled"]
    office.wait(DAY / 2)
    office.book("03-05 09:30", id="b")
    assert (office.shown("b")["state"], orders(stream)) == ("booked", [])


def test_a_visit_that_the_record_system_has_cancelled_too_is_not_reinstated(office, stream, told):
    office.call("cancel", id="a")
    office.book("03-02 09:30", status="cancelled")
    office.call("reinstate", id="a")
    assert orders(stream) == ["cancelled"]


def test_an_id_that_the_key_has_lengthened_also_comes_as_it_was(office, stream):
    office.configure('[import]\nkey = ["appointment", "recipient", "start"]')
    office.send_file("appointment,recipient,start,location\nx:1,p,2027-03-09 09:30,east\n")
    office.call("cancel", id="x:1:p:20270309T0930")
    about = dict(stream.said())["cancelled"]
    assert (about["appointment"], about["source_id"]) == ("x:1:p:20270309T0930", "x:1")
