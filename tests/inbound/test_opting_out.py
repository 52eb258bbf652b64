"""A patient says stop, in any words, and only they or the desk can take it back."""

from io import BytesIO

import pytest

from duebell.domain.providers.provider import AddressBlocked, InboundText
from duebell.formats.opt_out_list import opt_out_rows
from duebell_tools.simulator.invocation import Killed
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with
from tests.support.talk import blocked, replies, responses, text


@pytest.fixture
def office(open_office):
    office = open_office(plan=plan_with("2d", "3h"))
    office.send_receipts()
    office.book()
    return office


@pytest.mark.parametrize(
    ("words", "is_open"),
    [("STOP", False), ("Cancel", True), ("Please stop texting me", True), ("Wrong number", True)],
)
def test_the_next_text_does_not_go(office, words, is_open):
    reply = text(office, words)
    assert (reply["effect"], reply["open"], reply["text"]) == ("opted-out", is_open, words)
    assert len(office.texts(DAY)) == 1
    assert office.shown("a")["state"] == "booked"


def test_a_doubtful_one_is_flagged_and_the_desk_decides(office):
    reply = text(office, "I am no longer a patient there")
    assert (reply["meaning"], reply["open"], blocked(office)) == ("doubtful", True, None)
    assert not office.call("handle", id=reply["id"], texts="stop")["reply"]["open"]
    assert blocked(office) == "stop"


def test_the_desk_undoes_one_and_a_repeated_callback_does_not_redo_it(office):
    reply = text(office, "No more texts", id="1")
    assert "gets texts again" in office.call("handle", id=reply["id"], texts="allow")["summary"]
    assert text(office, "No more texts", id="1")["effect"] == "undone"
    assert len(office.texts(DAY)) == 2


def test_undoing_one_leaves_every_other_block(office):
    reply = text(office, "No more texts")
    text(office, "STOP")
    assert "still blocked" in office.call("handle", id=reply["id"], texts="allow")["summary"]
    assert blocked(office) == "stop"


BLOCKS = {
    "stop": lambda o: text(o, "STOP"),
    "opted-out": lambda o: o.call("import-opt-outs", rows=[{"phone": PHONE}]),
    "landline": lambda o: o.tell(AddressBlocked("sms", PHONE, "landline")),
}


@pytest.mark.parametrize("reason", BLOCKS)
@pytest.mark.parametrize("keyword", ["", "START"])
@pytest.mark.parametrize("words", ["Yes!", "Sí", "ok"])
def test_a_yes_lifts_nothing(office, reason, keyword, words):
    BLOCKS[reason](office)
    text(office, words, keyword=keyword)
    assert blocked(office) == reason


@pytest.mark.parametrize("order", [("stop", "opted-out"), ("opted-out", "stop")])
def test_start_lifts_only_their_own_stop(office, order):
    for reason in order:
        BLOCKS[reason](office)
    reply = text(office, "START", keyword="START")
    assert (blocked(office), reply["effect"], reply["open"]) == ("opted-out", "", True)


def test_start_lifts_a_stop_in_their_own_words(office):
    text(office, "dont text me")
    assert (text(office, "Start")["effect"], blocked(office)) == ("opted-in", None)


def test_what_the_vendor_took_for_a_stop_is_one(office):
    assert text(office, "Genug", keyword="STOP")["open"]
    assert blocked(office) == "stop"


def test_a_wrong_number_was_not_told_and_did_not_confirm(office):
    text(office, "Yes")
    text(office, "oh sorry, you have the wrong number")
    assert (office.calls(), responses(office, "a")) == ({"a": "wrong-number"}, [None])
    assert office.call("told", appointment="a")["reminders"][0]["told"] == "no"
    office.book(phone=NEW_PHONE)
    assert (office.calls(), office.texts()[-1]) == ({}, f"{NEW_PHONE} 03-02 11:30")


def test_exported_opt_outs_have_the_date_on_which_they_were_first_given(office):
    office.wait(HOUR - office.now % HOUR)
    text(office, "STOP")
    office.wait(DAY - 2)
    office.call("opt-out", recipient="p", channel="sms")
    text(office, "STOP")
    rows = office.call("export-opt-outs", part="named")["rows"]
    assert {(row.get("reason"), row["date"][:16]) for row in rows} == {
        ("stop", "2027-03-01T16:00"),
        ("opted-out", "2027-03-02T16:00"),
        (None, "2027-03-02T16:00"),
    }


@pytest.mark.parametrize(
    ("cell", "date"),
    [
        ("2026-05-04T10:00:00Z", "2026-05-04T10"),
        ("5/4/2026", "2026-05-04T04"),
        ("5/4/2026 1:30 PM", "2026-05-04T17"),
        ("long ago", ""),
        ("2099-01-01", ""),
        ("", ""),
    ],
)
def test_an_imported_one_keeps_its_date_and_is_never_refused_for_it(office, cell, date):
    rows = opt_out_rows(BytesIO(f"Phone,Opt-out date\n{PHONE},{cell}\n".encode()))
    assert office.call("import-opt-outs", rows=[row.record for row in rows])["rejected"] == 0
    assert office.call("export-opt-outs", part="hashed")["rows"][0]["date"][:13] == date
    assert replies(office) == []


def test_a_text_to_a_wrong_number_puts_nothing_right(office):
    office.call("called", appointment="a")
    office.book("03-02 15:00")
    text(office, "wrong number")
    assert office.calls() == {"a": "wrong-number"}


def test_a_yes_from_a_wrong_number_confirms_nothing(office):
    text(office, "wrong number")
    reply = text(office, "Yes")
    assert (reply["effect"], reply["open"], office.calls()) == ("", True, {"a": "wrong-number"})


def test_a_wrong_number_does_not_follow_a_chart_into_a_merge(office):
    text(office, "wrong number")
    office.take([{"kind": "recipient", "id": "r", "phone": NEW_PHONE}])
    office.take([{"kind": "recipient", "id": "p", "merged_into": "r"}])
    assert blocked(office, "r") is None


def test_an_undo_says_so_if_a_merge_has_carried_the_opt_out_on(office):
    reply = text(office, "no more texts")
    office.take([{"kind": "recipient", "id": "r", "phone": NEW_PHONE}])
    office.take([{"kind": "recipient", "id": "p", "merged_into": "r"}])
    summary = office.call("handle", id=reply["id"], texts="allow")["summary"]
    assert "still blocked (opted-out)" in summary


def test_the_desk_hears_of_a_start_that_the_record_system_overrules(office):
    text(office, "STOP")
    office.book(sms_consent=False)
    reply = text(office, "START")
    assert (reply["effect"], reply["open"], blocked(office)) == ("", True, "no-consent")


def test_a_question_lifts_no_stop(office):
    text(office, "STOP")
    assert (text(office, "Start?")["open"], blocked(office)) == (True, "stop")


def test_an_opt_out_reaches_the_desk_although_its_callback_died(office, monkeypatch):
    def die(*_):
        raise Killed

    with monkeypatch.context() as patched:
        patched.setattr("duebell.inbound.replies.with_candidates", die)
        assert not office.tell(InboundText("lost", PHONE, "no more texts"))
    office.wait(180)
    assert [(each["open"], each["appointment"]) for each in replies(office)] == [(True, "a")]


@pytest.mark.parametrize(
    ("start", "expected"), [("03-02 11:30", "confirmed"), ("03-02 15:00", None)]
)
def test_undoing_a_wrong_number_brings_back_an_answer_that_still_holds(office, start, expected):
    office.book()
    office.wait(2 * HOUR)
    text(office, "C")
    reply = text(office, "wrong number")
    office.book(start)
    office.call("handle", id=reply["id"], texts="allow")
    assert responses(office, "a") == [expected]
