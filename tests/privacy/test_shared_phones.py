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


def test_a_guardians_phone_does_not_find_what_the_child_wrote(office):
    office.book("03-09 09:00", phone=NEW_PHONE, guardian_phone=PHONE)
    text(office, "please do not tell my mother", NEW_PHONE)
    assert office.call("told", phone=PHONE)["replies"] == []
    assert len(office.call("told", phone=NEW_PHONE)["replies"]) == 1


def test_words_that_may_be_about_a_confidential_visit_are_filed_under_no_other(office):
    details = {"phone": NEW_PHONE, "guardian_phone": PHONE}
    office.book("03-09 09:00", **details)
    office.book("03-10 09:00", id="b", location="annex", status="confirmed", **details)
    reply = text(office, "sorry I can't make it", NEW_PHONE)
    assert (responses(office, "b"), reply["appointment"]) == ([None], "")


@pytest.mark.parametrize("words", ["sorry I can't make it", "wrong number"])
def test_a_confirmation_is_taken_back_though_the_visit_is_not_shown(office, words):
    office.book(location="annex")
    text(office, "C")
    office.take([{"kind": "recipient", "id": "q", "phone": PHONE}])
    reply = text(office, words)
    assert responses(office, "a") == [None]
    assert sorted((c["recipient"], c["appointment"]) for c in reply["candidates"]) == [
        ("p", ""),
        ("q", ""),
    ]


def test_an_opt_in_covers_a_guardians_phone_only_for_a_child_who_has_none(teenager):
    teenager.take([{"kind": "recipient", "id": who, "guardian_phone": PHONE} for who in "qr"])
    text(teenager, "STOP")
    rows = teenager.call("export-opt-outs", part="named")["rows"]
    assert {row["phone"] for row in rows} == {PHONE}
    teenager.call("opt-in", recipient="r", channel="email")
    for who in "pq":
        teenager.call("opt-in", recipient=who, channel="sms")
    assert [blocked(teenager, who) for who in "pqr"] == ["stop", None, "stop"]


def test_an_opt_in_lifts_neither_of_two_guardians_stops(office):
    office.book(phone="", guardian_phone=PHONE)
    office.book("03-02 16:00", id="b", phone="", guardian_phone=NEW_PHONE)
    for phone in (PHONE, NEW_PHONE):
        text(office, "STOP", phone)
    assert office.call("opt-in", recipient="p")["blocked"] == {"sms": "stop"}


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
    assert family.texts() == [f"{PHONE} 03-02 11:30"]
    assert blocked(family, "q") in ("stop", "opted-out")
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


@pytest.mark.parametrize("words", ["STOP", "wrong number"])
def test_the_relative_is_stopped_only_at_that_phone(family, words):
    text(family, words)
    family.call("opt-in", recipient="p")
    family.book(recipient="q", phone=NEW_PHONE)
    assert family.texts(600) == [f"{NEW_PHONE} 03-02 11:30"]


def test_a_start_lifts_the_relatives_stop_too(family):
    text(family, "STOP")
    family.call("opt-in", recipient="p")
    text(family, "START")
    assert [blocked(family, who) for who in "pq"] == [None, None]


@pytest.mark.parametrize(
    "stop",
    [
        lambda office: text(office, "STOP"),
        lambda office: office.call("import-opt-outs", rows=[{"phone": PHONE}]),
    ],
)
def test_the_next_opt_out_ends_an_opt_in(family, stop):
    stop(family)
    family.call("opt-in", recipient="p")
    stop(family)
    family.book()
    assert family.texts(600) == []


def test_a_patient_whose_number_it_is_after_all_can_confirm(family):
    text(family, "wrong number")
    family.call("opt-in", recipient="p")
    family.book()
    text(family, "C")
    assert responses(family, "a") == ["confirmed"]


def test_a_relatives_refusal_costs_nobody_the_answer_to_their_reply(open_office):
    answers = '[replies]\nanswers = { other = "call" }\n[templates.call]\nsms = "Call 911"'
    office = open_office(answers, plan_with("2d"))
    office.book()
    office.book("03-02 16:00", id="b", recipient="q")
    office.take([{"kind": "recipient", "id": "q", "sms_consent": False}])
    text(office, "chest pain help")
    assert office.texts(60)[-1] == f"{PHONE} Call 911"


def test_an_opt_out_of_an_unknown_chart_says_so(family):
    assert [family.call("opt-out", recipient=who)["is_known"] for who in "pz"] == [True, False]
