"""Replies, conversations, and the desk's own texts."""

from dataclasses import replace

import pytest

from duebell.config.model import ChannelConfig, Live
from duebell.domain.patients.recipient import Recipient
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.replies.urgent import sounds_urgent
from tests.support.builders import THROTTLED
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE
from tests.support.receptionist import Receptionist
from tests.support.talk import replies, responses, text

HOSTILE = """"'></textarea><script>alert(1)</script>{{ 7*7 }} {% raw %} &amp;"""


@pytest.fixture
def talk(office, sam):
    office.book(name="Jo Doe")
    text(office, "can I bring my son?")
    return sam.open("/replies").follow("Text back")


def own_words(office, after=10):
    return [each for each in office.texts(after) if "03-0" not in each]


def test_a_conversation_has_what_went_and_what_came_in_order(office, sam, talk):
    assert "Sending." in talk.press("Send", text="Yes, of course.\r\nSee you!").text
    assert own_words(office) == [f"{PHONE} Yes, of course.\nSee you!"]
    shown = sam.find("p").follow("Conversation").text
    parts = ("03-02 11:30 duebell, Mon", "bring my son", "See you! sam@clinic.example, Mon")
    assert sorted(parts, key=shown.index) == list(parts)
    assert shown.count("Arrived.") == 2


def test_words_that_cannot_be_proven_are_not_shown_as_sent(office, sam, talk):
    visit = {"": {"sms": office.config.templates["visit"]["es"]["sms"]}}
    office.config = replace(office.config, templates={"visit": visit})
    shown = sam.find("p").follow("Conversation").text
    assert ("cita" in shown, "It said Tue, Mar 2, 11:30 AM." in shown) == (False, True)


def test_a_form_that_is_sent_twice_sends_one_text(office, talk):
    for words in ("Yes", "Yes", "Sorry, no"):
        talk.press("Send", text=words)
    assert sorted(own_words(office)) == [f"{PHONE} Sorry, no", f"{PHONE} Yes"]


def test_users_text_stays_text(office, sam, talk):
    office.book(name="<b>Jo</b> {{ 1 }}")
    text(office, HOSTILE)
    pages = [talk.press("Send", text=HOSTILE), sam.open("/replies"), sam.find("p")]
    assert all(HOSTILE in page.text for page in pages)
    pages += [sam.open("/"), sam.find(HOSTILE), talk.press("Send", text=HOSTILE * 20)]
    assert not any("<script>" in page.html or "<b>Jo" in page.html for page in pages)
    assert own_words(office) == [f"{PHONE} {HOSTILE}"]


@pytest.mark.parametrize("words", ["  ", "x" * 601, "x" * 9000])
def test_a_text_of_a_wrong_length_is_refused_and_kept(office, talk, words):
    page = talk.press("Send", text=words)
    assert (page.status, "Not sent." in page.text, own_words(office)) == (409, True, [])
    assert next(page.all("textarea")).text == words.strip()


OBSTACLES = {
    "asked by text to stop": lambda o: text(o, "STOP"),
    "as a wrong number": lambda o: text(o, "wrong number"),
    "asked for no texts": lambda o: o.call("opt-out", recipient="p"),
    "record says no texts": lambda o: o.book(sms_consent=False),
    "have died": lambda o: o.book(deceased=True),
    "None of your patients has this number": lambda o: o.book(phone=NEW_PHONE),
    "not switched on": lambda o: setattr(o, "config", replace(o.config, live=Live(allow=()))),
}


@pytest.mark.parametrize("why", OBSTACLES)
@pytest.mark.parametrize("is_queued", [False, True])
def test_the_desk_has_no_way_around_consent(office, talk, why, is_queued):
    office.call("pause", channel="sms")
    if is_queued:
        talk.press("Send", text="Hello")
    OBSTACLES[why](office)
    refused = talk.press("Send", text="Hello again")
    office.call("resume", channel="sms")
    assert (why in refused.text, own_words(office, 120)) == (True, [])


def test_a_provider_that_writes_its_own_texts_takes_none(office, sam, talk):
    channels = office.config.channels | {"sms": ChannelConfig(provider="webhook")}
    office.config = replace(office.config, channels=channels)
    assert "takes no texts in your own words" in talk.press("Send", text="Hello").text


def test_it_waits_out_a_429_like_any_reminder(office, talk):
    office.answer(THROTTLED)
    talk.press("Send", text="Hello")
    office.wait(120)
    assert [call.delivered for call in office.sms.calls[1:]] == [False, True]


def test_a_text_that_was_lost_says_so(office, sam, talk):
    office.send_receipts({PHONE: "twilio-30003"})
    talk.press("Send", text="Hello")
    office.wait(10)
    assert "It did not arrive." in sam.find("p").follow("Conversation").text


@pytest.mark.parametrize("has_just_written", [False, True])
def test_quiet_hours_hold_it_back_unless_they_have_just_written(office, has_just_written):
    office.book("03-02 15:00")
    office.wait(12 * HOUR)  # 22:00
    if has_just_written:
        text(office, "where do I park?")
    page = Receptionist(office).find("p").follow("Conversation").press("Send", text="Lot B")
    assert ("It goes Tue, Mar 2, 8:00 AM" in page.text) is not has_just_written
    assert (len(own_words(office, 9 * HOUR)), len(own_words(office, HOUR))) == (has_just_written, 1)


def test_a_yes_to_the_desks_question_confirms_nothing_until_the_desk_says_so(office, sam, talk):
    talk.press("Send", text="Would you rather cancel?")
    office.wait(30)
    assert (text(office, "yes")["open"], responses(office, "a")) == (True, [None])
    sam.open("/replies").card("the desk's text").press("This one")
    assert responses(office, "a") == ["confirmed"]


def test_a_c_to_a_later_reminder_confirms_as_ever(office, talk):
    talk.press("Send", text="Of course")
    office.call("handle", id=replies(office)[0]["id"])
    office.wait(DAY - HOUR)
    assert text(office, "C")["effect"] == "confirmed"


@pytest.mark.parametrize(("words", "answer"), [("C", "confirmed"), ("R", "rebook")])
def test_an_ambiguous_reply_can_be_about_all(office, sam, words, answer):
    office.book()
    office.book("03-02 15:00", id="b", recipient="q")
    text(office, words)
    done = sam.open("/replies").press("All of them")
    assert (responses(office, "a", "b"), "This one" in done.buttons) == ([answer] * 2, False)


@pytest.mark.parametrize("who", ["p", "sister"])
def test_the_desks_words_go_when_anybody_at_the_phone_is_erased(office, sam, talk, who):
    office.take([{"kind": "recipient", "id": "sister", "phone": PHONE}])
    office.wait(5)
    public = []
    office.watch_public_text(public.append)
    talk.press("Send", text="Your biopsy")
    assert len(own_words(office)) == 1
    (stored,) = (each for each in office.store.dump() if "biopsy" in str(vars(each)))
    assert (type(stored), round((stored.purge_at - office.now) / DAY)) == (StaffText, 90)
    office.call("erase", recipient=who)
    assert "biopsy" not in str([vars(each) for each in office.store.dump()]) + str(public)


def test_urgent_words_come_first_however_many_are_open(office, sam):
    for n in range(105):
        text(office, f"question {n}", NEW_PHONE)
    office.book()
    text(office, "Ive got CHEST PAINS since this morning")
    assert "A reply sounds urgent." in sam.open("/calls").text
    first, second, *_ = sam.open("/replies").all("article")
    assert ("Sounds urgent" in first.text, "question 0" in second.text) == (True, True)
    first.press("Done")
    office.wait(2)
    assert "urgent" not in sam.open("/").text


@pytest.mark.parametrize(
    ("words", "is_urgent"),
    [
        *((each, True) for each in ("chest pain", "can\u2019t breathe!!", "My chest hurts")),
        *((each, True) for each in ("me duele el pecho", "Está sangrando", "I feel suicidal")),
        *(
            (each, False)
            for each in ("chest x-ray tomorrow?", "C", "call 2029115550", "backstroke")
        ),
    ],
)
def test_what_sounds_urgent(words, is_urgent):
    assert sounds_urgent(words) is is_urgent


def test_a_text_from_a_short_code_is_shown(office, sam):
    text(office, "your code is 1234", "+28107")
    assert "+28107" in sam.open("/replies").card("your code").text


@pytest.mark.parametrize("is_queued", [False, True])
def test_a_number_that_an_earlier_row_gave_is_an_old_one_and_gets_no_text(office, sam, is_queued):
    office.book(guardian_phone="")
    talk = sam.find("p").follow("Conversation")
    office.call("pause", channel="sms")
    if is_queued:
        talk.press("Send", text="Results")
    office.book(phone=NEW_PHONE, guardian_phone="")
    assert PHONE in str(office.store.all(Recipient)[0].choices)
    assert "None of your patients has this number" in talk.press("Send", text="Results are in").text
    office.call("resume", channel="sms")
    assert ("0143" in next(sam.find("p").all("section")).text, own_words(office, 120)) == (
        False,
        [],
    )
    assert "no longer theirs" in sam.find(PHONE).text


def test_a_guardian_can_be_texted_after_the_last_visit(office, sam):
    office.book("03-01 13:00", phone="", guardian_phone=PHONE)
    office.wait(4 * HOUR)
    page = sam.find("p")
    page.follow("Conversation").press("Send", text="You left a coat")
    assert ("Their guardian's" in page.text, own_words(office)) == (
        True,
        [f"{PHONE} You left a coat"],
    )
