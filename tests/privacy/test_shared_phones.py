"""What one person's phone says of another, and what one's opt-in does for the other."""

import json

import pytest

from tests.support.office import HOUR, NEW_PHONE, PHONE, plan_with
from tests.support.talk import blocked, replies, responses, text

PRIVATE = """
[plans.private]
confidential = true
steps = [{ before = "2d", channels = ["sms"], template = "visit" }]
[locations.annex]
plan = "private"
"""


@pytest.fixture
def office(open_office):
    office = open_office(PRIVATE, plan_with("2d"))
    office.send_receipts()
    return office


def found_by(office, phone):
    return [each["appointment"] for each in office.call("told", phone=phone)["visits"]]


def test_a_patient_confirms_a_confidential_visit_from_her_own_phone(office):
    office.book(location="annex")
    text(office, "C")
    assert (responses(office, "a"), found_by(office, PHONE)) == (["confirmed"], ["a"])


@pytest.mark.parametrize("words", ["C", "running late"])
def test_once_the_phone_is_shared_a_reply_shows_nothing_of_it(office, words):
    office.book(location="annex")
    office.wait(2 * HOUR)
    office.book("03-03 09:00", id="b", recipient="q")
    reply = text(office, words)
    assert [each["appointment"] for each in reply["candidates"]] == ["b"]
    assert ("annex" in json.dumps(reply), found_by(office, PHONE)) == (False, ["b"])
    assert responses(office, "a", "b") == [None, None]


def test_nor_does_one_from_a_phone_that_was_not_texted_about_it(office):
    office.book("03-09 09:00", location="annex")
    reply = text(office, "running late")
    assert ([each["appointment"] for each in reply["candidates"]], reply["location"]) == ([""], "")
    assert found_by(office, PHONE) == []
    assert len(office.call("told", recipient="p")["visits"]) == 1


@pytest.fixture
def teenager(office):
    """Her checkup goes to her guardian's phone, and her confidential visit to her own."""
    details = {"phone": NEW_PHONE, "guardian_phone": PHONE, "birth_date": "2011-05-05"}
    office.book(**details)
    office.book("03-03 09:00", id="b", location="annex", **details)
    assert office.texts() == [f"{PHONE} 03-02 11:30", f"{NEW_PHONE} 03-03 09:00"]
    return office


def test_a_guardians_c_confirms_the_childs_visit(teenager):
    text(teenager, "C")
    assert responses(teenager, "a", "b") == ["confirmed", None]


def test_a_guardians_words_do_not_touch_the_confidential_visit(teenager):
    text(teenager, "C", NEW_PHONE)
    reply = text(teenager, "we can't make it")
    assert ([each["appointment"] for each in reply["candidates"]], reply["note"]) == (["a"], "")
    assert responses(teenager, "b") == ["confirmed"]


def test_a_guardians_phone_finds_the_child_but_nothing_confidential(teenager):
    text(teenager, "running late", NEW_PHONE)
    assert (found_by(teenager, PHONE), found_by(teenager, NEW_PHONE)) == (["a"], ["a", "b"])
    shown = json.dumps(teenager.call("told", phone=PHONE))
    assert ("annex" in shown, "running late" in shown) == (False, False)


def test_a_guardians_unclear_reply_holds_the_childs_reminders(teenager):
    reply = text(teenager, "Too many texts")
    teenager.book("03-03 08:00", id="c", phone=NEW_PHONE, guardian_phone=PHONE)
    assert len(teenager.texts(600)) == 2
    teenager.call("handle", id=reply["id"])
    assert teenager.texts(10)[2:] == [f"{PHONE} 03-03 08:00"]


def test_an_opt_in_covers_a_guardians_phone_for_one_child(teenager):
    teenager.take([{"kind": "recipient", "id": "q", "guardian_phone": PHONE}])
    text(teenager, "STOP")
    assert [blocked(teenager, who) for who in "pq"] == ["stop", "stop"]
    rows = teenager.call("export-opt-outs", part="named")["rows"]
    assert {row["phone"] for row in rows} == {PHONE}
    teenager.call("opt-in", recipient="p", channel="email")
    assert blocked(teenager) == "stop"
    teenager.call("opt-in", recipient="p", channel="sms")
    assert [blocked(teenager, who) for who in "pq"] == [None, "opted-out"]


def test_erasing_the_child_removes_what_the_guardian_wrote(teenager):
    teenager.book("03-03 08:00", id="c", recipient="q")
    assert text(teenager, "we can't make it")["ambiguous"]
    teenager.call("erase", recipient="p")
    assert [each["text"] for each in replies(teenager)] == [""]


@pytest.fixture
def family(office):
    office.take([{"kind": "recipient", "id": who, "phone": PHONE} for who in "pq"])
    office.wait(5)
    return office


@pytest.mark.parametrize(
    "stop",
    [
        lambda office: text(office, "STOP"),
        lambda office: office.call("opt-out", recipient="q"),
        lambda office: [office.call("opt-out", recipient=who) for who in "pq"],
        lambda office: office.call("import-opt-outs", rows=[{"phone": PHONE}]),
    ],
)
def test_an_opt_in_leaves_the_relative_stopped(family, stop):
    stop(family)
    assert list(family.call("opt-in", recipient="p")["still_opted_out"]) == ["q"]
    family.book()
    family.book("03-03 09:00", id="b", recipient="q")
    assert (family.texts(), blocked(family, "q")) == ([f"{PHONE} 03-02 11:30"], "opted-out")
    assert not family.call("opt-in", recipient="q")["blocked"]


def test_undoing_the_patients_own_opt_out_frees_the_phone_for_all(family):
    family.call("opt-out", recipient="p")
    assert not family.call("set-consent", recipient="p", channel="sms", allowed=True)[
        "still_opted_out"
    ]
    assert [blocked(family, who) for who in "pq"] == [None, None]


def test_but_not_if_a_list_of_opt_outs_has_the_phone_too(family):
    family.call("opt-out", recipient="p")
    family.call("import-opt-outs", rows=[{"phone": PHONE}])
    family.call("opt-in", recipient="p")
    assert [blocked(family, who) for who in "pq"] == [None, "opted-out"]
