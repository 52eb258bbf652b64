"""What one person's phone says of another, and what one's opt-in does for the other."""

import json

import pytest

from tests.support.office import HOUR, PHONE, plan_with
from tests.support.talk import blocked, responses, text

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
