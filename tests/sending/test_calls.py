"""Automated calls, as whoever picks up the phone meets them."""

from datetime import datetime
from types import SimpleNamespace

import pytest

from duebell.config_file.loading import ConfigError
from duebell.domain.providers.calls import CallTurn
from duebell.domain.providers.provider import (
    DeliveryStatus,
    InboundText,
    Outcome,
    Receipt,
    SendResult,
)
from duebell.editing.warnings import text_warnings
from duebell.formats.hl7.phones import refuses_calls
from duebell.formats.rows import FileError
from duebell.sending.calls.dialogue import take_turn
from tests.support.builders import THROTTLED
from tests.support.office import DAY, HOUR, PHONE, plan_with

VOICE = """
[templates.call]
sms = "text {{ start_day }}"
email = { subject = "Visit", text = "email {{ start_day }}" }
voice = "This is East. {{ start_day }} at {{ start_time }}."
es.voice = "Le llama East. {{ start_day }}."
[templates.family]
voice = "This is East.{% for v in visits %} {{ v.start_time }}.{% endfor %}"
[templates.off]
voice = "This is East. {{ start_day }} is cancelled."
[channels.voice]
provider = "twilio"
from = "+12025550100"
secret = "s"
"""
WORDS = "This is East. Wed, Mar 3 at 9:00 AM."
MENU = "Press 1 to confirm"


def plan(*steps, channels='["voice"]', template="call", more=""):
    keys = f'channels = {channels}, template = "{template}"'
    return plan_with(*(f"{step},{keys}" for step in steps or ["2d"]), more=more)


@pytest.fixture
def open_calling(open_office):
    """A visit on Wednesday, whose reminder is due at once."""

    def opened(own_plan=None, more="", **fields):
        office = open_office(VOICE + more, plan=own_plan or plan())
        office.book("03-03 09:00", **fields)
        return office

    return opened


def calls(office, after=0):
    office.wait(after)
    return [each for each in office.vendors["voice"].calls if each.delivered]


def hours(office, after=0):
    times = (
        datetime.fromtimestamp(each.left_at, office.config.zone) for each in calls(office, after)
    )
    return [f"{each:%a %H}" for each in times]


def turn(office, stage, listener="unsure", key="", n=-1):
    message = calls(office)[n].message
    asked = CallTurn(message.id, message.claim, stage, listener, key, message.to)
    return office.run_to_end("hooks", lambda deps, _: take_turn(deps, asked))


def pick_up(office, listener="person", *keys):
    """Hears the call out, with a key or a blank for each prompt. Returns all that was said."""
    script, keys, said = turn(office, "answered", listener), list(keys), []
    while True:
        said += script.words
        if not script.next_stage:
            hang_up(office)
            return said
        script = turn(office, script.next_stage, script.listener, keys.pop(0) if keys else "")


def hang_up(office, code="", n=-1):
    message = calls(office)[n].message
    status = DeliveryStatus.UNDELIVERED if code else DeliveryStatus.ACCEPTED
    office.tell(Receipt(message.id, message.claim, status, code))
    turn(office, "ended", n=n)
    office.wait(2)


def listed(office):
    return office.calls(day="2027-03-03")


def answer(office):
    return office.call("told", appointment="a")["visits"][0]["answer"]


def test_a_landline_is_called_after_its_text_fails_and_confirms(open_office):
    office = open_office(VOICE, plan=plan(channels='["sms", "voice", "email"]'))
    office.answer(SendResult(Outcome.BAD_ADDRESS, "twilio-21614", is_landline=True))
    office.book("03-03 09:00")
    assert len(calls(office, 120)) == 1
    said = pick_up(office, "person", "", "1")
    assert (said[0], said[2]) == (WORDS, "Thank you. Your visit is confirmed.")
    assert said[1].startswith(MENU)
    assert (listed(office), office.shown("a")["response"]) == ({}, "confirmed")
    assert len(calls(office, DAY)) == 1


@pytest.mark.parametrize(
    ("listener", "words"), [("person", "was heard by a person"), ("machine", "answering machine")]
)
def test_a_whole_message_tells_them_and_the_desk_sees_how(open_calling, listener, words):
    office = open_calling()
    said = pick_up(office, listener)
    assert said[0] == WORDS
    assert any(MENU in each for each in said) == (listener == "person")
    assert listed(office) == {}
    assert words in answer(office)


def test_hanging_up_halfway_is_listed_and_not_called_again(open_calling):
    office = open_calling()
    assert turn(office, "answered", "person").words == (WORDS,)
    hang_up(office)
    assert (len(calls(office, DAY)), listed(office)) == (1, {"a": "unknown"})
    assert "nothing shows that anybody has heard it all" in answer(office)


@pytest.mark.parametrize(("keys", "reasons"), [((), {"a": "unknown"}), (("", "1"), {})])
def test_an_unsure_listener_is_told_only_by_a_key(open_calling, keys, reasons):
    office = open_calling()
    pick_up(office, "unsure", *keys)
    assert listed(office) == reasons


def test_a_key_during_the_message_counts_and_the_message_is_said_again(open_calling):
    office = open_calling()
    said = pick_up(office, "person", "2")
    assert said == [WORDS, "Thank you. We will call you to find another time.", WORDS]
    assert listed(office) == {"a": "rebook"}


def test_another_key_repeats_the_message(open_calling):
    assert pick_up(open_calling(), "person", "", "3").count(WORDS) == 2


def test_it_speaks_their_language(open_calling):
    office = open_calling(language="es")
    assert turn(office, "answered", "person").locale == "es-MX"
    assert pick_up(office)[1].startswith("Oprima 1")


def test_a_language_without_prompts_is_refused(open_office):
    with pytest.raises(ConfigError, match=r"channels\.voice\.prompts\.fr: needs locale, menu"):
        open_office(VOICE + '[templates.call.fr]\nvoice = "Ici East."', plan=plan())


@pytest.mark.parametrize("code", ["busy", "no-answer"])
def test_an_unanswered_call_is_made_once_more_and_then_listed(open_calling, code):
    office = open_calling()
    hang_up(office, code)
    assert listed(office) == {"a": "not-yet"}
    assert hours(office, 2 * HOUR) == ["Mon 10", "Mon 11"]
    hang_up(office, code)
    assert (len(calls(office, DAY)), listed(office)) == (2, {"a": "undelivered"})


def test_a_familys_second_try_is_one_call_too(open_office):
    office = open_office(VOICE, plan=plan(template="family"))
    visit = {"kind": "appointment", "phone": PHONE, "location": "east"}
    times = {"a": "09:00", "b": "09:30"}
    office.take(
        [visit | {"id": k, "recipient": k, "start": f"2027-03-03 {v}"} for k, v in times.items()]
    )
    office.wait(90)
    hang_up(office, "busy")
    assert hours(office, 2 * HOUR) == ["Mon 10", "Mon 11"]
    assert pick_up(office, "person", "", "1")[0] == "This is East. 9:00 AM. 9:30 AM."
    assert [office.shown(id)["response"] for id in times] == ["confirmed"] * 2


@pytest.mark.parametrize("listener", ["machine", "person", "unsure", "nobody"])
def test_a_confidential_visit_is_never_said_without_a_key(open_calling, listener):
    office = open_calling(plan(more="confidential = true"))
    assert not any("East" in each for each in pick_up(office, listener))
    assert len(calls(office, 2 * HOUR)) == 2
    assert WORDS in pick_up(office, "person", "1")
    assert (listed(office), office.shown("a")["response"]) == ({}, None)


@pytest.mark.parametrize(
    "change", [{"status": "cancelled"}, {"start": "03-03 09:30"}, {"sms_consent": "no"}]
)
def test_what_changes_while_it_rings_is_not_spoken(open_calling, change):
    office = open_calling()
    office.book(**{"start": "03-03 09:00"} | change)
    [said] = turn(office, "answered", "person", n=0).words
    assert said.startswith("Sorry")


def test_a_cancellation_takes_no_confirmation(open_calling):
    office = open_calling(plan(more='on_cancelled = "off"'))
    pick_up(office)
    office.book("03-03 09:00", status="cancelled")
    assert hours(office, DAY) == ["Mon 10", "Tue 08"]  # It waits for the day's limit.
    said = pick_up(office, "person", "", "1")
    assert not any(MENU in each or "confirmed" in each for each in said)


def test_nine_stops_calls_and_not_texts(open_calling):
    office = open_calling(plan("2d", "1d", channels='["voice", "sms"]'))
    assert pick_up(office, "person", "9")[-1].startswith("You will get no more")
    assert office.texts(DAY)[1:] == [f"{PHONE} text Wed, Mar 3"]
    assert office.call("recipient", recipient="p")["blocked"] == {"voice": "no-calls"}


def test_allowing_calls_speaks_for_one_person_only(open_calling):
    office = open_calling()
    office.take([{"kind": "recipient", "id": "q", "phone": PHONE}])
    pick_up(office, "person", "9")
    allowed = office.call("opt-in", recipient="p", channel="voice")
    assert (allowed["blocked"], allowed["still_opted_out"]) == ({}, ("q",))
    assert office.call("recipient", recipient="q")["blocked"] == {"voice": "opted-out"}


def test_a_nine_is_exported_and_imported(open_calling, open_office):
    office, other = open_calling(), open_office(VOICE, plan=plan())
    pick_up(office, "person", "9")
    other.call("import-opt-outs", rows=office.call("export-opt-outs", part="named")["rows"])
    other.book("03-03 09:00")
    assert (calls(other), listed(other)) == ([], {"a": "opted-out"})


@pytest.mark.parametrize("words", ["STOP", "wrong number", "he passed away last week"])
def test_a_text_that_stops_texts_stops_calls(open_office, words):
    office = open_office(VOICE, plan=plan())
    office.tell(InboundText("in-1", PHONE, words))
    office.book("03-03 09:00")
    assert calls(office, DAY) == []
    assert listed(office)["a"] in ("opted-out", "wrong-number", "unread-reply")


def test_somebody_who_opted_out_of_three_channels_is_not_called_at_a_new_number(open_office):
    office = open_office(VOICE, plan=plan())
    for channel in ("email", "sms", "push"):
        office.call("opt-out", recipient="p", channel=channel)
    office.book("03-03 09:00")
    assert (calls(office), listed(office)) == ([], {"a": "opted-out"})


def test_one_call_a_day_and_three_a_week(open_office):
    office = open_office(VOICE, plan=plan("9d", "8d", "7d", "6d", "5d", "2d", "47h"))
    office.book("03-10 10:30")
    assert hours(office, 9 * DAY) == ["Mon 10", "Tue 10", "Wed 10", "Mon 08", "Tue 08"]


def test_no_more_calls_are_in_progress_than_its_concurrency(open_office):
    office = open_office(VOICE, plan=plan())
    visit = {"kind": "appointment", "start": "2027-03-03 09:00"}
    office.take(
        [visit | {"id": f"{n}", "recipient": f"{n}", "phone": f"+1202555011{n}"} for n in range(6)]
    )
    assert len(calls(office, 120)) == 2
    hang_up(office, n=0)
    assert len(calls(office, 60)) == 3
    assert len(calls(office, 900)) == 6  # A call whose end is not reported frees its line in time.


def test_a_refused_call_frees_its_line_and_its_count(open_office):
    office = open_office(VOICE, plan=plan())
    usual, refusals = office.vendors["voice"].behaviour, iter([(THROTTLED, False)] * 3)
    office.vendors["voice"].behaviour = lambda message: next(refusals, None) or usual(message)
    office.book("03-03 09:00")
    assert len(calls(office)) == 1


@pytest.mark.parametrize(
    "step", ['2d,at = "20:57"', '2d,at = "23:00", quiet_hours = "ignore"'], ids=["near", "inside"]
)
def test_no_call_rings_in_quiet_hours(open_calling, step):
    assert hours(open_calling(plan(step)), DAY) == ["Tue 08"]


def test_no_call_starts_just_before_the_visit(open_office):
    office = open_office(VOICE, plan=plan(channels='["voice", "email"]'))
    office.book("03-01 10:04", email="p@example.com")
    assert office.texts(60) == ["p@example.com email Mon, Mar 1"]


@pytest.mark.parametrize(
    ("columns", "cells", "is_called"),
    [
        ("Text OK", "no", False),
        ("Text OK,OK to Call", "no,yes", True),
        ("Text OK,Reminder Type", "no,Phone Call", True),
        ("Text OK,Do Not Contact", "no,no", False),
        ("Do Not Contact,OK to Call", "yes,yes", False),
        ("Do Not Contact,Reminder Type", "yes,call", False),
        ("Do Not Contact,Do Not Call", "Y,N", False),
        ("Do Not Text,Do Not Call", "Y,", False),
        ("Do Not Call", "Y", False),
        ("Do Not Call", "perhaps", False),
        ("Do Not Call", "N", True),
        ("Reminder Type", "text", False),
        ("Reminder Type", "no calls", False),
        ("Reminder Type", "mail", False),
        ("Reminder Type", "", True),
    ],
)
def test_the_record_system_says_who_may_be_called(open_office, columns, cells, is_called):
    office = open_office(VOICE, plan=plan())
    office.send_file(
        f"appointment,recipient,start,phone,{columns}\na,p,2027-03-03 09:00,{PHONE},{cells}"
    )
    assert len(calls(office, 90)) == is_called


@pytest.mark.parametrize(
    ("column", "cell", "field"),
    [
        ("Automated Call Opt-Out", "Y", "voice_opt_out"),
        ("HIPAA Voice Consent", "N", "voice_consent"),
        ("Alerts", "DO NOT CALL", "voice_opt_out"),
    ],
)
def test_an_unread_column_about_calls_matters_only_with_calls(open_office, column, cell, field):
    file = f"appointment,recipient,start,phone,{column}\na,p,2027-03-03 09:00,{PHONE},{cell}"
    assert open_office().send_file(file).counts == {"created": 1}
    with pytest.raises(FileError, match=f'write {field} = "{column}"'):
        open_office(VOICE, plan=plan()).send_file(file)
    office = open_office(VOICE + f'[import.columns]\n{field} = "{column}"', plan=plan())
    office.send_file(file)
    assert (calls(office, 90), listed(office)) == ([], {"a": "opted-out"})


def test_a_script_without_the_day_does_not_wait_for_another_day(open_office):
    office = open_office(
        VOICE + '[templates.vague]\nvoice = "Tomorrow."', plan=plan(template="vague")
    )
    for id in "ab":
        office.book("03-03 09:00", id=id, recipient=id)
    assert (len(calls(office, DAY)), listed(office)["b"]) == (1, "failed")


def test_a_single_reminder_can_be_heard_again(open_office):
    office = open_office(VOICE + '[templates.room]\nvoice = "Room {{ room }}."')
    office.take([{"kind": "recipient", "id": "p", "phone": PHONE}])
    office.add("r", recipient="p", channel="voice", template="room", data={"room": "4"})
    office.wait(30)
    assert pick_up(office, "person", "", "3").count("Room 4.") == 2


def test_do_not_contact_overrules_an_earlier_wish_for_calls_until_it_is_lifted(open_office):
    office = open_office(VOICE, plan=plan())

    def send(column, cell):
        office.send_file(
            f"appointment,recipient,start,phone,{column}\na,p,2027-03-09 09:00,{PHONE},{cell}"
        )
        return office.call("recipient", recipient="p")["blocked"].get("voice")

    assert send("Reminder Type", "call") is None
    assert send("Do Not Contact", "Y") == "no-consent"
    assert send("Do Not Call", "N") == "no-consent"
    assert send("Do Not Contact", "N") is None
    assert send("Do Not Call", "Y") == "no-consent"
    assert send("Do Not Contact", "N") == "no-consent"


@pytest.mark.parametrize(
    ("channel", "own"),
    [("sms", "Do Not Text"), ("email", "Do Not Email"), ("voice", "Do Not Call")],
)
@pytest.mark.parametrize("is_own_first", [True, False])
def test_an_opt_out_column_lifts_only_its_own_refusal(open_office, channel, own, is_own_first):
    office = open_office(VOICE, plan=plan())
    first, other = (own, "Do Not Contact") if is_own_first else ("Do Not Contact", own)

    def is_blocked_after(column, cell):
        office.send_file(f"recipient,phone,email,{column}\np,{PHONE},p@example.com,{cell}")
        return channel in office.call("recipient", recipient="p")["blocked"]

    assert is_blocked_after(first, "Y")
    assert is_blocked_after(other, "N")
    assert not is_blocked_after(first, "N")


def test_staff_lift_do_not_contact_for_one_channel_at_a_time(open_office):
    office = open_office(VOICE, plan=plan())
    office.send_file(f"recipient,phone,email,Do Not Contact\np,{PHONE},p@example.com,Y")
    office.call("opt-in", recipient="p", channel="email")
    assert office.call("recipient", recipient="p")["blocked"].keys() == {"sms", "voice"}


@pytest.mark.parametrize(
    ("remark", "refuses"),
    [
        ("do not call", True),
        ("no phone calls", True),
        ("no texts or phone calls", True),
        ("do not text or call please", True),
        ("no text, call please", False),
        ("no texts, phone calls only", False),
        ("no texts or calls", True),
        ("no texts, call only", False),
    ],
)
def test_a_remark_on_an_hl7_phone_may_refuse_calls(remark, refuses):
    assert refuses_calls(("2025550143", remark)) == refuses


def test_a_call_to_a_landline_is_sent_again_after_a_rejection(open_office):
    office = open_office(VOICE, plan=plan(channels='["sms", "voice"]'))
    office.answer(SendResult(Outcome.BAD_ADDRESS, "twilio-21614", is_landline=True))
    voice = office.vendors["voice"]
    usual, voice.behaviour = (
        voice.behaviour,
        lambda _: (SendResult(Outcome.REJECTED, "twilio-21215"), False),
    )
    office.book("03-03 09:00")
    office.wait(120)
    voice.behaviour = usual
    assert office.call("resend-failed", code="twilio-21215")["resent"] == 1
    assert len(calls(office, 120)) == 1


def test_a_closure_leaves_to_the_desk_a_number_that_has_had_its_call(open_calling):
    office = open_calling()
    pick_up(office)
    closed = office.call("close", location="east", day="2027-03-03", template="off", dry_run=True)
    assert (closed["messages"], closed["unreachable"]) == (0, 1)


def test_the_desk_is_told_why_somebody_who_asked_for_calls_gets_none(open_office):
    office = open_office(VOICE, plan=plan(channels='["sms", "voice"]'))
    office.book("03-03 09:00", reminder_channel="call")
    office.wait(120)
    pick_up(office, "person", "9")
    office.book("03-03 14:00", id="b")
    [line] = office.call("told", appointment="b")["visits"]
    assert "asked for no automated calls" in line["answer"]


def test_a_script_is_checked_for_its_name_its_number_and_its_corrections(open_office):
    more = '[templates.moved]\nsms = "Moved"'
    config = open_office(VOICE + more, plan=plan(more='on_moved = "moved"')).config
    script = {"template": "call", "language": "", "locations": (), "names": "", "channel": "voice"}
    warnings = text_warnings(config, [SimpleNamespace(**script, words="Your visit is today.")])
    assert {key: [each.split(",")[0] for each in own] for key, own in warnings.items()} == {
        "templates.call.voice": ["begin with the clinic's name", "add a phone number to call"],
        "templates.moved.voice": ["add a script"],
    }


def test_a_familys_call_leaves_out_a_visit_whose_quiet_hours_are_about_to_begin(open_office):
    office = open_office(VOICE, plan=plan(template="family"))
    office.wait(10 * HOUR + 58.5 * 60)
    visit = {"kind": "appointment", "phone": PHONE, "start": "2027-03-03 12:00"}
    office.take([visit | {"id": k, "recipient": k, "location": k} for k in ("west", "east")])
    [call] = calls(office, 60)
    assert call.message.deliver_by - call.left_at > 300


def test_staff_can_allow_calls_to_somebody_whose_record_refuses_texts(open_office):
    office = open_office(VOICE, plan=plan(channels='["sms", "voice"]'))
    office.book("03-05 09:00", sms_consent="no")
    office.call("set-consent", recipient="p", channel="voice", allowed=True)
    office.book("03-05 09:00", sms_consent="no")
    assert (len(calls(office, 2 * DAY + 60)), office.sms.calls) == (1, [])


def test_allowing_every_channel_is_no_wish_for_calls(open_office):
    office = open_office(VOICE, plan=plan(channels='["sms", "voice"]'))
    office.book("03-05 09:00", sms_consent="no")
    office.call("opt-in", recipient="p")
    office.book("03-05 09:00", sms_consent="no")
    assert calls(office, 2 * DAY + 60) == []
