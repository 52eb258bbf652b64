"""A reply that is not understood holds its phone's reminders until somebody has handled it."""

from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest

from duebell.domain.patients.consent import Consent
from duebell.domain.providers.provider import InboundText
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply import PatientReply
from duebell.domain.replies.working_day import a_working_day_before
from tests.console.screen import Screen
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with
from tests.support.receptionist import Receptionist
from tests.support.talk import blocked, replies, text

UNCLEAR = "Too many texts"


@pytest.fixture
def office(open_office):
    """Its one reminder falls due at 11:30, and could fall back to email."""
    office = open_office()
    office.send_receipts()
    office.book(email="p@example.com")
    return office


def stored(office, kind):
    return [each for each in office.store.dump() if isinstance(each, kind)]


def handle(office, reply, **choices):
    return office.call("handle", id=reply["id"], **choices)["summary"]


def test_a_held_reminder_goes_as_soon_as_the_reply_is_handled(office):
    reply = text(office, UNCLEAR)
    assert (reply["holds_texts"], "on hold" in reply["note"]) == (True, True)
    assert office.texts(2 * HOUR) == []
    assert handle(office, reply) == "Marked as handled. Texts to this phone are no longer held."
    assert office.texts(10) == [f"{PHONE} 03-02 11:30"]
    assert not replies(office)[0]["holds_texts"]


def test_stop_texts_turns_the_hold_into_an_opt_out(office):
    reply = text(office, UNCLEAR)
    office.wait(2 * HOUR)
    assert (
        handle(office, reply, texts="stop") == "This phone gets no more texts. Marked as handled."
    )
    assert (office.texts(180), blocked(office)) == (["p@example.com 03-02 11:30"], "stop")


def test_each_reply_holds_by_itself(office):
    first, second = text(office, UNCLEAR), text(office, UNCLEAR)
    assert "Another reply" in handle(office, second)
    assert office.texts(2 * HOUR) == []
    handle(office, first)
    assert len(office.texts(10)) == 1


@pytest.mark.parametrize("words", ["START", "C", "thanks"])
def test_no_later_text_lifts_it(office, words):
    text(office, UNCLEAR)
    text(office, words)
    office.call("opt-in", recipient="p")
    assert office.texts(2 * HOUR) == []


def test_it_is_no_opt_out(office):
    text(office, UNCLEAR)
    assert (blocked(office), office.call("export-opt-outs", part="hashed")["rows"]) == (None, [])


def test_a_reminder_whose_time_runs_out_is_suppressed_and_tries_no_other_channel(office):
    text(office, UNCLEAR)
    assert office.texts(DAY + 3 * HOUR) == []
    (reminder,) = stored(office, Reminder)
    assert (reminder.state, reminder.reason) == ("suppressed", "unread-reply")
    status = office.call("status")["channels"]["sms"]
    assert (status["expired"], status["oldest_age_s"], office.metrics["Expired"]) == (0, 0, 0)


def test_a_held_reminder_follows_the_patient_to_a_new_phone(office):
    text(office, UNCLEAR)
    office.wait(2 * HOUR)
    office.book(phone=NEW_PHONE)
    assert office.texts(HOUR + 120) == [f"{NEW_PHONE} 03-02 11:30"]


def test_the_automatic_answer_passes_the_hold(office):
    office.configure('[replies]\nanswers = { other = "call" }\n[templates.call]\nsms = "Call us"')
    text(office, UNCLEAR)
    assert office.texts(2 * HOUR) == [f"{PHONE} Call us"]


def test_a_repeated_callback_does_not_bring_the_hold_back(office):
    handle(office, text(office, UNCLEAR, id="1"))
    text(office, UNCLEAR, id="1")
    assert len(office.texts(2 * HOUR)) == 1


def test_nor_does_a_slow_copy_that_wrote_its_hold_late(office):
    reply = text(office, UNCLEAR)
    handle(office, reply)
    (consent,) = (each for each in stored(office, Consent) if each.next_check_at)
    office.store.put(consent.with_unread(reply["id"], office.now))
    assert len(office.texts(2 * HOUR)) == 1


def test_a_reminder_that_is_put_off_just_after_the_reply_was_handled_goes_soon(office):
    reply = text(office, UNCLEAR)
    office.wait(1.6 * HOUR)
    (consent,) = (each for each in stored(office, Consent) if each.is_held)
    office.store.put(consent.without_unread(reply["id"], office.now))
    assert len(office.texts(240)) == 1


def lose_the_reply(office, monkeypatch):
    """The function fails after it has written the hold."""
    put = office.store.put

    def put_all_but_replies(record):
        if isinstance(record, PatientReply):
            raise ConnectionError
        return put(record)

    monkeypatch.setattr(office.store, "put", put_all_but_replies)
    with pytest.raises(ConnectionError):
        office.tell(InboundText("1", PHONE, UNCLEAR))
    monkeypatch.setattr(office.store, "put", put)
    assert office.texts(2 * HOUR) == []


def test_a_hold_whose_reply_was_lost_is_on_the_worklist(office, monkeypatch):
    lose_the_reply(office, monkeypatch)
    (line,) = replies(office, open=True)
    assert (line["holds_texts"], line["recipient"], line["text"]) == (True, "p", "")
    handle(office, line)
    assert len(office.texts(10)) == 1


def test_the_providers_retry_brings_the_lost_words(office, monkeypatch):
    lose_the_reply(office, monkeypatch)
    text(office, UNCLEAR, id="1")
    assert [(each["text"], each["holds_texts"]) for each in replies(office)] == [(UNCLEAR, True)]


def test_an_erasure_leaves_a_line_with_no_words_and_no_number(office):
    text(office, UNCLEAR, id="1")
    office.call("erase", recipient="p")
    office.wait(HOUR)
    line = text(office, UNCLEAR, id="1")
    table = msgspec.json.encode(office.store.dump()).decode()
    assert (UNCLEAR in table, PHONE in table, line["holds_texts"]) == (False, False, True)
    office.book(id="b", recipient="q")
    assert office.texts(HOUR) == []
    handle(office, line)
    assert (len(office.texts(10)), replies(office)) == (1, [])


def test_retention_keeps_the_reply_until_it_is_handled(office):
    office.configure("[retention]\nreplies_days = 1", plan_with("1d"))
    reply = text(office, UNCLEAR)
    office.wait(3 * DAY)
    assert [each.purge_at for each in stored(office, PatientReply)] == [None]
    handle(office, reply)
    assert all(each.purge_at < office.now for each in stored(office, PatientReply))


def test_a_flood_of_replies_leaves_the_consent_small():
    consent = Consent(id="phone")
    for n in range(1000):
        consent = consent.with_unread(f"r{n}", n)
    assert list(consent.unread) == [f"r{n}" for n in range(800, 1000)]


def test_a_reply_is_overdue_after_a_working_day(office):
    def overdue(after):
        office.wait(after)
        return office.call("status")["channels"]["sms"]["overdue_replies"]

    reply = text(office, UNCLEAR)
    assert [overdue(DAY - 60), overdue(120)] == [0, 1]
    office.wake("scheduler")
    office.wait(10)
    assert office.metrics["OverdueReplies"] > 0
    assert "1 text from patients" in Screen(office, "read", widget="channel", channel="sms").text
    handle(office, reply)
    assert overdue(5) == 0


@pytest.mark.parametrize("is_erased", [False, True])
def test_the_worklist_says_what_its_buttons_do(office, is_erased):
    text(office, UNCLEAR)
    if is_erased:
        office.call("erase", recipient="p")
        office.wait(5)
    screen = Receptionist(office).open("/replies")
    assert "Reminders to this phone are on hold" in screen.text
    assert list(screen.buttons) == ["Done", "Stop texts"]
    assert "no longer held" in screen.press("Done").text


@pytest.mark.parametrize(
    ("now", "before"),
    [
        ("03-03 15:00", "03-02 15:00"),
        ("03-08 15:00", "03-05 15:00"),  # a Monday
        ("03-06 15:00", "03-05 00:00"),  # a Saturday
        ("03-07 15:00", "03-05 00:00"),
        ("03-15 15:00", "03-12 15:00"),  # after the clocks have changed
    ],
)
def test_a_weekend_is_no_working_day(now, before):
    zone = ZoneInfo("America/New_York")
    at, expected = (datetime.fromisoformat(f"2027-{x}").replace(tzinfo=zone) for x in (now, before))
    assert a_working_day_before(at.timestamp(), zone) == expected.timestamp()
