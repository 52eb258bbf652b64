"""Which visit a C confirms, and what a later reply does to that."""

import pytest

from tests.support.office import DAY, HOUR, PHONE, plan_with
from tests.support.talk import responses, text

SORRY = "sorry, I can't make it after all"


@pytest.fixture
def office(open_office):
    office = open_office(plan=plan_with("2d", '3h, unless = "confirmed"'))
    office.send_receipts()
    office.book("03-02 15:00")
    return office


def take_back(office, words=SORRY):
    """The desk handles it, so that no hold is in the way."""
    reply = text(office, words)
    office.call("handle", id=reply["id"])
    return reply


def test_the_visit_is_open_again_and_gets_its_last_reminder(office):
    text(office, "C")
    assert "no longer counts" in take_back(office)["note"]
    assert (responses(office, "a"), len(office.texts(DAY + 3 * HOUR))) == ([None], 2)


def test_a_step_that_was_skipped_goes_after_all(office):
    text(office, "C")
    assert len(office.texts(DAY + 3 * HOUR)) == 1
    take_back(office)
    assert len(office.texts(10)) == 2


@pytest.mark.parametrize(
    ("words", "response"),
    [("thanks", "confirmed"), ("STOP", "confirmed"), ("Cancel", None), ("qwxz", None)],
)
def test_only_a_plainly_harmless_reply_leaves_it_standing(office, words, response):
    text(office, "C")
    text(office, words)
    assert responses(office, "a") == [response]


def test_a_new_c_confirms_it_again(office):
    text(office, "C")
    take_back(office)
    text(office, "C")
    assert responses(office, "a") == ["confirmed"]


def test_a_request_to_rebook_stays(office):
    text(office, "R")
    assert "no longer counts" not in take_back(office)["note"]
    assert responses(office, "a") == ["rebook"]


def test_the_desks_confirmation_is_taken_back_too(office):
    office.call("called", appointment="a", outcome="confirmed")
    office.wait(5)
    take_back(office)
    assert responses(office, "a") == [None]


def test_so_is_the_record_systems_though_each_export_repeats_it(office):
    office.book("03-02 15:00", status="confirmed")
    assert responses(office, "a") == ["confirmed"]
    take_back(office)
    office.book("03-02 15:00", status="confirmed")
    assert responses(office, "a") == [None]


def test_so_is_that_of_a_visit_with_no_text_yet(office):
    office.wait(3 * DAY)
    office.book("03-12 09:00", id="b")
    office.call("called", appointment="b", outcome="confirmed")
    office.wait(5)
    take_back(office)
    assert responses(office, "b") == [None]


def test_a_visit_that_has_begun_keeps_its_confirmation(office):
    text(office, "C")
    office.wait(DAY + 6 * HOUR)
    take_back(office)
    assert responses(office, "a") == ["confirmed"]


def test_an_older_c_that_the_desk_files_afterwards_confirms_nothing(office):
    office.book("03-02 16:00", id="b", recipient="q")
    older = text(office, "C")
    take_back(office)
    assert office.call("handle", id=older["id"], about="a")["summary"] == "Filed. It is still open."
    assert responses(office, "a") == [None]


@pytest.mark.parametrize("words", [SORRY, "R"])
def test_when_either_of_two_may_have_written_both_are_reopened(office, words):
    office.book("03-02 16:00", id="b", recipient="q")
    for id in "ab":
        office.call("called", appointment=id, outcome="confirmed")
    office.wait(5)
    assert text(office, words)["ambiguous"]
    assert responses(office, "a", "b") == [None, None]


@pytest.mark.parametrize(
    ("whose", "apart_s", "words", "expected"),
    [
        ("p", 5 * HOUR, "C", [None, "confirmed"]),
        ("p", HOUR / 2, "C", [None, None]),
        ("q", 5 * HOUR, "C", [None, None]),
        ("p", 5 * HOUR, "R", [None, None]),
    ],
)
def test_a_c_answers_one_patients_latest_text(office, whose, apart_s, words, expected):
    office.wait(apart_s)
    office.book("03-03 09:00", id="b", recipient=whose)
    reply = text(office, words)
    assert (responses(office, "a", "b"), reply["ambiguous"]) == (expected, not any(expected))


def test_the_thanks_can_name_the_day(office):
    thanks = '[templates.thanks]\nsms = "See you {{ start_day }} at {{ start_time }}"\n'
    office.configure(f'[replies]\nanswers = {{ confirm = "thanks" }}\n{thanks}', plan_with("2d"))
    office.wait(5 * HOUR)
    office.book("03-03 09:00", id="b")
    text(office, "C")
    assert office.texts(10)[-1] == f"{PHONE} See you Wed, Mar 3 at 9:00 AM"


def test_a_second_c_is_left_to_the_desk_while_an_earlier_text_still_asks(office):
    office.book("03-02 15:00")
    office.wait(5 * HOUR)
    office.book("03-03 09:00", id="b")
    assert not text(office, "C")["open"]
    office.wait(600)
    assert text(office, "C")["open"]
