"""C and R, the answers to them, and an email's link."""

import re

import pytest

from duebell.api.hooks import hooks_app
from duebell.config_file.loading import ConfigError
from duebell.domain.providers.provider import DeliveryStatus, Receipt
from duebell.domain.replies.reply import PatientReply
from duebell.inbound import replies as inbound
from duebell_tools.simulator.invocation import Killed
from tests.support.office import DAY, HOUR, NEW_PHONE, PHONE, plan_with
from tests.support.talk import replies, responses, text

PLAN = plan_with("2d", '3h, unless = "confirmed"')
FAMILY = """[templates.family]
sms = "{% for v in visits %}{{ v.start_time }} {% endfor %}"
email = { subject = "Visit", text = "{{ visits | length }} {{ confirm_url }}" }
"""
ANSWERS = """[replies]
answers = { confirm = "thanks", rebook = "soon", other = "unread" }
""" + "".join(f'[templates.{name}]\nsms = "{name}"\n' for name in ("thanks", "soon", "unread"))


@pytest.fixture
def office(open_office):
    office = open_office(plan=PLAN)
    office.send_receipts()
    office.book()
    return office


def test_c_confirms_and_spares_them_a_step(office):
    reply = text(office, "C")
    assert (reply["effect"], reply["open"], reply["appointment"]) == ("confirmed", False, "a")
    assert (responses(office, "a"), len(office.texts(DAY))) == (["confirmed"], 1)
    (visit,) = office.call("told", appointment="a")["visits"]
    assert visit["answer"].startswith("Confirmed by text on Mon, Mar 1, 10:01 AM.")
    assert "is not needed, since they confirmed" in visit["history"][-1]["words"]


def test_without_it_the_step_goes(office):
    assert (responses(office, "a"), len(office.texts(DAY))) == ([None], 2)


def test_a_confirmation_is_as_good_as_a_receipt(open_office):
    office = open_office(plan=PLAN)
    office.book()
    assert office.calls() == {"a": "unknown"}
    text(office, "C")
    assert office.calls() == {}


@pytest.mark.parametrize("change", [{}, {"clinician": "Other"}, {"phone": NEW_PHONE}])
def test_no_import_undoes_it(office, change):
    text(office, "C")
    office.book(**change)
    assert (responses(office, "a"), office.calls()) == (["confirmed"], {})


@pytest.mark.parametrize(
    "move", [{"start": "03-02 14:00"}, {"location": "west"}, {"recipient": "q"}]
)
def test_a_move_undoes_it_for_good(office, move):
    text(office, "C")
    office.book(**move)
    assert responses(office, "a") == [None]
    office.book()
    assert responses(office, "a") == [None]
    before = len(office.texts())
    assert len(office.texts(DAY)) == before + 1


def test_a_c_to_the_old_time_confirms_nothing(office):
    office.call("pause", channel="sms")
    office.book("03-02 14:00")
    reply = text(office, "C")
    assert (reply["effect"], reply["open"], responses(office, "a")) == ("", True, [None])
    assert "has changed" in reply["note"]
    office.call("resume", channel="sms")
    office.wait(90)
    assert text(office, "C")["effect"] == "confirmed"


def test_nor_does_one_that_crossed_a_correction_which_never_came(office):
    office.sms.on_call = lambda call: None
    office.book("03-02 14:00")
    text(office, "C")
    assert office.calls() == {"a": "outdated"}
    last = office.sms.calls[-1].message
    office.tell(Receipt(last.id, last.claim, DeliveryStatus.UNDELIVERED, "lost"))
    assert responses(office, "a") == [None]


def test_r_lists_the_visit_and_cancels_nothing(office):
    text(office, "C")
    assert text(office, "R")["open"]
    assert (office.calls(), responses(office, "a")) == ({"a": "rebook"}, ["rebook"])
    assert (office.shown("a")["state"], len(office.texts(DAY))) == ("booked", 2)


def test_one_answer_covers_every_visit_in_its_text(open_office):
    office = open_office(FAMILY, plan_with('1d, template = "family"'))
    office.book()
    office.book("03-02 12:00", id="b", recipient="q")
    assert len(office.texts(2 * HOUR)) == 1
    reply = text(office, "1")
    assert (reply["ambiguous"], reply["recipient"]) == (False, "")
    assert responses(office, "a", "b") == ["confirmed"] * 2


def test_a_step_for_everybody_is_not_lost_in_one_for_the_unconfirmed(open_office):
    steps = "2d", '13h, at = "20:00"', '2h, unless = "confirmed"'
    office = open_office(plan=plan_with(*steps))
    office.book("03-02 09:00")
    text(office, "C")
    assert len(office.texts(DAY)) == 2


def test_upkeep_finishes_a_reply_whose_callback_died(office, monkeypatch):
    def die(*_):
        raise Killed

    with monkeypatch.context() as patched:
        patched.setattr(inbound, "record_reply", die)
        assert not office.tell(inbound.InboundText("1", PHONE, "C"))
    office.wait(150)
    assert responses(office, "a") == ["confirmed"]
    assert office.store.all(PatientReply)[0].next_check_at is None


@pytest.mark.parametrize(
    ("words", "answer"),
    [("C", "thanks"), ("R", "soon"), ("where do I park", "unread"), ("HELP", None), ("STOP", None)],
)
def test_an_answer_goes_once_even_at_night(office, words, answer):
    office.configure(ANSWERS, PLAN)
    office.wait(13 * HOUR)
    for _ in range(3):
        text(office, words, id="1")
    assert office.texts(120)[1:] == [f"{PHONE} {answer}"] * bool(answer)


def test_answers_are_capped_and_need_consent(office):
    office.configure(ANSWERS, PLAN)
    for _ in range(6):
        text(office, "I am driving")
    text(office, "hello", NEW_PHONE)
    assert office.texts(120)[1:] == [f"{PHONE} unread"] * 3
    assert text(office, "C")["effect"] == "confirmed"  # an answer is not a text to reply to
    office.call("opt-out", recipient="p")
    office.wait(DAY)
    text(office, "hello")
    assert (len(office.texts(120)), len(replies(office))) == (4, 9)


def test_nobody_is_thanked_for_what_confirmed_nothing(office):
    office.configure(ANSWERS, PLAN)
    office.book("03-02 15:00", id="b", recipient="q")
    text(office, "C")
    assert office.texts(60)[-1] == f"{PHONE} unread"


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('confirm = ["R"]', "stands for confirm as well"),
        ('rebook = ["Cancel"]', "about opting out"),
        ('confirm = ["👍"]', "no letter or digit"),
        ('answers.other = "none"', "no sms text"),
        ('answers.confirm = "visit"', "may use only start_date"),
        ('answers.other = "visit"', "must have no variables"),
        ('answers.stop = "visit"', "replies.answers"),
    ],
)
def test_settings_that_would_mislead_are_refused(office, toml, cause):
    with pytest.raises(ConfigError, match=cause):
        office.configure(f"[replies]\n{toml}")


def visit_link(office, method, url, **headers):
    path = "/hooks" + url.removeprefix("https://hooks.example")
    context = {"http": {"method": method, "path": path}, "stage": "$default"}
    event = {"version": "2.0", "rawPath": path, "headers": headers, "requestContext": context}
    return office.run_to_end("hooks", lambda deps, _: hooks_app(deps).resolve(event, None))


def test_an_emails_link_asks_first_and_confirms_the_whole_email(open_office):
    office = open_office(FAMILY, plan_with('1d, template = "family"'))
    office.book(id="a:1", phone="", email="a@example.com")
    office.book("03-02 12:00", id="b", recipient="q", phone="", email="a@example.com")
    (url,) = re.findall(r" 2 (\S+)", office.texts(2 * HOUR)[0])
    assert "Confirmar" in visit_link(office, "GET", url, **{"accept-language": "es-MX"})["body"]
    assert visit_link(office, "HEAD", url)["statusCode"] == 404
    assert visit_link(office, "POST", f"{url}x")["statusCode"] == 404
    assert responses(office, "a:1", "b") == [None, None]
    assert "is confirmed" in visit_link(office, "POST", url)["body"]
    assert responses(office, "a:1", "b") == ["confirmed"] * 2
    office.book("03-02 16:00", id="a:1", phone="", email="a@example.com")
    assert "has changed" in visit_link(office, "POST", url)["body"]
    assert responses(office, "a:1", "b") == [None, "confirmed"]


def test_the_lookup_shows_what_they_wrote_after_confirming(office):
    text(office, "C")
    reply = text(office, "Actually I can't make it")
    assert office.call("told", search="a")["replies"][0] == reply
    office.call("handle", id=reply["id"])
    shown = [(each["text"], each["open"]) for each in office.call("told", search="a")["replies"]]
    assert shown == [(reply["text"], False), ("C", False)]


@pytest.mark.parametrize(("status", "repeats"), [("Confirmed", 0), ("Booked", 1)])
def test_a_step_that_a_confirmation_spares_is_not_repeated_to_a_new_phone(office, status, repeats):
    assert len(office.texts(DAY - HOUR)) == 2
    office.book(status=status, phone=NEW_PHONE)
    assert office.texts(HOUR)[2:] == [f"{NEW_PHONE} 03-02 11:30"] * repeats
