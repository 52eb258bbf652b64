"""Two relatives, p and q, share a phone."""

import msgspec
import pytest

from duebell.domain.providers.provider import InboundText, Outcome, SendResult
from tests.support.office import DAY, NEW_PHONE, PHONE, plan_with
from tests.support.talk import replies, responses, text

SECRET = "can't make my 9am biopsy"


@pytest.fixture
def office(open_office):
    office = open_office(plan=plan_with("5d"))
    office.send_receipts()
    office.book()
    return office


def second(office, **fields):
    office.book("03-03 09:00", **{"id": "b", "recipient": "q", "location": "west"} | fields)


def candidates(reply):
    return [(each["recipient"], each["appointment"]) for each in reply["candidates"]]


def is_stored(office):
    return b"biopsy" in msgspec.json.encode(office.store.dump())


@pytest.mark.parametrize("words", [SECRET, "C", "R"])
def test_with_two_texts_the_desk_must_choose(office, words):
    second(office)
    reply = text(office, words)
    assert (reply["ambiguous"], reply["open"], reply["recipient"]) == (True, True, "")
    assert (candidates(reply), reply["location"]) == ([("p", "a"), ("q", "b")], "east or west")
    assert responses(office, "a", "b") == [None, None]
    chosen = office.call("handle", id=reply["id"], about="a")["reply"]
    assert (chosen["recipient"], chosen["ambiguous"], chosen["open"]) == ("p", False, words != "C")
    assert responses(office, "a", "b") == [{"C": "confirmed", "R": "rebook"}.get(words), None]
    assert "must be" in office.call("handle", id=reply["id"], about="b")["error"]


def test_so_it_must_with_two_visits_of_one_patient(office):
    second(office, recipient="p")
    reply = text(office, "C")
    assert (reply["ambiguous"], reply["recipient"], reply["effect"]) == (True, "p", "")


def test_a_text_that_failed_is_no_candidate(office):
    office.answer(SendResult(Outcome.REJECTED, "no"))
    second(office)
    assert candidates(text(office, SECRET)) == [("p", "a")]


def test_nor_for_a_c_is_one_that_was_confirmed_before_the_next_went(office):
    text(office, "C")
    office.wait(60)
    second(office)
    assert not text(office, "C")["ambiguous"]
    assert responses(office, "a", "b") == ["confirmed"] * 2
    assert text(office, "R")["ambiguous"]


def test_a_visit_that_is_over_takes_no_c_but_its_patient_may_still_write(office):
    office.wait(DAY + 3 * 3600)
    second(office)
    assert [text(office, words)["ambiguous"] for words in (SECRET, "C")] == [True, False]


def test_a_later_text_about_no_visit_may_be_what_a_yes_answers(office):
    office.configure('[templates.dose]\nsms = "Did you take it?"', plan_with("5d"))
    office.add("dose", recipient="p", template="dose")
    office.wait(10)
    assert (text(office, "Yes")["ambiguous"], responses(office, "a")) == (True, [None])


def test_somebody_with_a_new_number_may_still_write_from_the_old_one(office):
    second(office)
    office.book(phone=NEW_PHONE)
    assert candidates(text(office, "C")) == [("p", "a"), ("q", "b")]
    text(office, SECRET)
    office.call("erase", recipient="p")
    assert (responses(office, "b"), is_stored(office)) == ([None], False)


@pytest.mark.parametrize(("erased", "other"), ["pq", "qp"])
def test_erasing_any_candidate_removes_the_words_and_leaves_a_note(office, erased, other):
    second(office)
    text(office, SECRET, id="1")
    office.call("erase", recipient=erased)
    reply = text(office, SECRET, id="1")
    assert (reply["text"], reply["open"], reply["recipient"]) == ("", True, "")
    assert ([who for who, _ in candidates(reply)], is_stored(office)) == ([other], False)
    assert "This phone wrote" in reply["note"]
    office.call("erase", recipient=other)
    office.wait(2)
    assert replies(office) == []


@pytest.mark.parametrize(("erased", "stays"), [("p", False), ("q", True)])
def test_once_it_is_filed_only_its_writers_erasure_removes_it(office, erased, stays):
    second(office)
    office.call("handle", id=text(office, SECRET, id="1")["id"], about="p")
    office.wait(2)
    office.call("erase", recipient=erased)
    text(office, "hello", NEW_PHONE)
    text(office, SECRET, id="1")
    assert is_stored(office) == stays


def test_an_erasure_finds_the_words_after_the_contact_details_have_been_forgotten(office):
    office.configure("[retention]\nrecipients_days = 1", plan_with("5d"))
    second(office)
    office.book(phone=NEW_PHONE)  # so that its new retention applies
    text(office, SECRET)
    office.wait(5 * DAY)
    assert NEW_PHONE.encode() not in msgspec.json.encode(office.store.dump())
    office.call("erase", recipient="p")
    assert not is_stored(office)


def test_an_erased_relatives_c_does_not_confirm_the_other(office):
    second(office)
    office.call("erase", recipient="p")
    office.wait(900)
    assert (text(office, "C")["ambiguous"], responses(office, "b")) == (True, [None])


def test_a_merge_does_not_hide_words_from_an_erasure(office):
    second(office)
    office.take([{"kind": "recipient", "id": "p", "merged_into": "r"}])
    office.wait(2)
    assert candidates(text(office, SECRET)) == [("r", "a"), ("q", "b")]
    office.call("erase", recipient="r")
    assert not is_stored(office)


def test_a_text_that_may_never_have_come_takes_no_repeated_c(office):
    text(office, "C")
    office.sms.on_call = lambda call: None
    second(office)
    assert (text(office, "C")["ambiguous"], responses(office, "b")) == (True, [None])


def test_nor_does_it_speak_for_a_relative_whom_the_earlier_text_left_out(open_office):
    family = '[templates.family]\nsms = "{{ visits | length }}"'
    office = open_office(family, plan_with("2d", '20h, template = "family", channels = ["sms"]'))
    office.send_receipts()
    office.book()
    office.sms.on_call = lambda call: None
    office.take([{"kind": "recipient", "id": "q", "phone": PHONE}])
    visit = {"kind": "appointment", "id": "b", "recipient": "q", "start": "2027-03-02T12:00"}
    office.call("import", records=[visit], catch_up=False)
    assert office.texts(DAY / 3)[1:] == [f"{PHONE} 2"]
    assert (text(office, "C")["ambiguous"], responses(office, "a", "b")) == (True, [None, None])


def test_choosing_a_visit_that_was_in_two_texts_answers_only_what_both_were_about(open_office):
    family = "[templates.family]\nsms = '{% for v in visits %}{{ v.start.hour }} {% endfor %}'\n"
    office = open_office(
        family, plan=plan_with('1d, template = "family", channels = ["sms"]', "3h")
    )
    visit = {"kind": "appointment", "location": "east", "phone": PHONE}
    office.take(
        [
            visit | {"id": "a", "recipient": "p", "start": "2027-03-02 11:30"},
            visit | {"id": "b", "recipient": "q", "start": "2027-03-02 15:30"},
        ]
    )
    assert len(office.texts(after=23 * 3600)) == 2  # for both, and then for a alone
    reply = text(office, "R")
    assert sorted(candidates(reply)) == [("p", "a"), ("q", "b")]
    office.call("handle", id=reply["id"], about="a")
    assert responses(office, "a", "b") == ["rebook", None]


def test_a_relative_with_a_visit_but_no_text_yet_may_have_written(office):
    office.book("03-09 09:00", id="b", recipient="q")
    reply = text(office, SECRET)
    assert (reply["recipient"], candidates(reply)) == ("", [("q", "b"), ("p", "a")])
    assert text(office, "C")["appointment"] == "a"
    office.call("erase", recipient="q")
    assert not is_stored(office)


def test_whoever_has_a_patients_old_number_may_have_written(office):
    office.book(phone=NEW_PHONE)
    office.take([{"kind": "recipient", "id": "q", "phone": PHONE}])
    office.wait(5)
    reply = text(office, SECRET)
    assert (reply["recipient"], candidates(reply)) == ("", [("q", ""), ("p", "a")])
    office.call("erase", recipient="q")
    assert not is_stored(office)


def test_an_r_may_be_about_a_relatives_cancellation(office):
    office.configure('[templates.off]\nsms = "off"\n', plan_with("5d", more='on_cancelled = "off"'))
    office.book(status="cancelled")
    second(office)
    assert (text(office, "Reschedule")["ambiguous"], responses(office, "b")) == (True, [None])


def test_a_yes_may_be_to_an_earlier_question_about_no_visit(open_office):
    office = open_office('[templates.dose]\nsms = "Did you take it?"\n', plan_with("5d"))
    office.send_receipts()
    office.take([{"kind": "recipient", "id": "q", "phone": PHONE}])
    office.add("dose", recipient="q", template="dose")
    office.wait(70)
    office.book()
    assert (text(office, "Yes")["ambiguous"], responses(office, "a")) == (True, [None])


def test_a_c_may_be_to_the_old_time_while_the_correction_has_no_receipt(office):
    office.sms.on_call = lambda call: None
    office.book("03-02 15:00")
    assert len(office.texts(60)) == 2
    assert (text(office, "C")["ambiguous"], responses(office, "a")) == (True, [None])


@pytest.mark.parametrize(
    ("older", "newer", "stands"), [("C", "R", "rebook"), ("R", "C", "confirmed")]
)
def test_filing_an_older_answer_claims_no_effect(office, older, newer, stands):
    second(office)
    first, last = text(office, older), text(office, newer)
    office.call("handle", id=last["id"], about="a")
    handled = office.call("handle", id=first["id"], about="a")
    assert (handled["summary"], responses(office, "a")) == ("Filed. It is still open.", [stands])


def test_replies_about_two_sites_are_paged(office):
    office.desk_page_size = 1
    second(office)
    for words in ("one", "two"):
        assert office.tell(InboundText(words, PHONE, words))
        office.wait(2)
    after = office.call("replies")["after"]
    assert [each["text"] for each in replies(office, after=after)] == ["two"]
