"""Twilio's calls, against what Twilio's own library sends, signs and builds."""

from dataclasses import replace
from email.utils import formatdate
from urllib.parse import parse_qsl, urlencode, urlsplit
from xml.etree.ElementTree import canonicalize, fromstring

import pytest
from hypothesis import given
from hypothesis import strategies as st
from twilio.request_validator import RequestValidator
from twilio.rest import Client
from twilio.twiml.voice_response import VoiceResponse

from duebell.api.hooks import hooks_app
from duebell.config.model import ChannelConfig
from duebell.domain.providers.calls import CallsInProgress, CallTurn, Script
from duebell.domain.providers.provider import Lookup, NotTaken
from duebell.providers.adapter import Callback
from tests.providers.rig import HOOKS, OURS, PHONE, SID, CachedSecret, adapter, twilio_secret
from tests.support.builders import NOW, message
from tests.support.office import plan_with
from tests.support.server import Answer

HOOK = f"{HOOKS}/twilio-voice"
CALLS = f"/2010-04-01/Accounts/{SID}/Calls"
HOSTILE = 'Zoë & <Dial>+12025550199</Dial> "co" \'s ]]> &amp; <!-- 👍'
VOICE = f"""
[templates.call]
voice = "This is East & <Co>. {{{{ start_time }}}}."
[channels.voice]
provider = "twilio"
from = "{OURS}"
secret = "s"
"""
WORDS = "This is East & <Co>. 9:00 AM."


def form(request):
    return dict(parse_qsl(request.body.decode(), keep_blank_values=True))


def call(status="queued", **fields):
    return {"sid": "CA1", "status": status, "queue_time": "0"} | fields


def provider(rig, *answers, secret=None):
    """The server gives these answers in turn."""
    remaining = iter(answers)
    rig.server.respond = lambda _: next(remaining)
    twilio = rig.provider("twilio-voice", secret or rig.secret("twilio"))
    twilio.prepare()
    return twilio


def dial(rig, *answers, secret=None):
    result = provider(rig, *answers, secret=secret).send(message(id="v.1:a", to=PHONE))
    assert len(rig.server.requests) == len(answers)
    assert PHONE[1:] not in repr(result)
    return result


def assert_the_library_asks_the_same(rig, ask):
    ours, client = rig.request, Client(SID, "t0ken")
    client.api.base_url = rig.server.url
    rig.server.respond = lambda _: Answer(body={"calls": []})
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("http_proxy")
        ask(client.calls)

    def essence(request):
        url, headers = urlsplit(request.path), request.headers
        return url.path, dict(parse_qsl(url.query)), form(request), headers["Authorization"]

    assert rig.request is not ours
    assert essence(ours) == essence(rig.request)


def hook():
    return adapter(ChannelConfig(provider="twilio-voice"), CachedSecret(twilio_secret()))


def read(query, **fields):
    url = f"{HOOK}?{query}"
    headers = {"x-twilio-signature": RequestValidator("t0ken").compute_signature(url, fields)}
    return hook().read_callback(Callback(url, headers, urlencode(fields)))


def test_the_request_is_the_one_that_twilios_library_makes(rig):
    assert dial(rig, Answer(201, body=call())).outcome == "accepted"
    url = f"{HOOK}?id=v.1%3Aa&claim=c-1&stage={{}}#rc=3&rp=all"
    assert_the_library_asks_the_same(
        rig,
        lambda calls: calls.create(
            to=PHONE,
            from_=OURS,
            url=url.format("answered"),
            status_callback=url.format("ended"),
            machine_detection="DetectMessageEnd",
            timeout=45,
            time_limit=240,
        ),
    )


@pytest.mark.parametrize(
    ("status", "code", "outcome"),
    [
        (429, 20429, "throttled"),
        (400, 10004, "throttled"),
        (401, 20003, "account-problem"),
        *((400, code, "account-problem") for code in (10001, 10005, 20005, 21205, 21210)),
        *((400, code, "account-problem") for code in (21212, 21213, 21219, 21609)),
        *((400, code, "bad-address") for code in (13223, 13224, 21211, 21217)),
        *((403, code, "rejected") for code in (21214, 21215, 21216)),
        (400, 29999, "rejected"),
        (500, 20500, "unknown"),
        (503, 20503, "unavailable"),
    ],
)
def test_what_each_error_means(rig, status, code, outcome):
    result = dial(rig, Answer(status, body={"code": code, "message": f"No: {PHONE}"}))
    assert (result.outcome, result.code) == (outcome, f"twilio-{code}")


@pytest.mark.parametrize("answer", [None, Answer(201), Answer(201, body=call(sid="../Messages"))])
def test_without_a_calls_id_nobody_knows_whether_it_rings(rig, answer):
    assert dial(rig, answer).outcome == "unknown"


def test_a_refused_token_is_fetched_again(rig):
    secret = CachedSecret(twilio_secret("old"))
    dial(rig, Answer(401, body={"code": 20003}), secret=secret)
    secret.value = twilio_secret("new")
    assert "new" in secret.read()


@pytest.mark.parametrize("queue_time", ["30000", None, "soon"])
def test_a_call_that_will_ring_soon_is_left_alone(rig, queue_time):
    assert dial(rig, Answer(201, body=call(queue_time=queue_time))).outcome == "accepted"


@pytest.mark.parametrize("queue_time", ["90000", 90000])
def test_a_call_that_would_wait_long_is_cancelled_and_made_later(rig, queue_time):
    result = dial(rig, Answer(201, body=call(queue_time=queue_time)), Answer(body=call("canceled")))
    assert (result.outcome, result.code, result.retry_after_s) == ("throttled", "twilio-queue", 60)
    assert_the_library_asks_the_same(rig, lambda calls: calls("CA1").update(status="canceled"))


@pytest.mark.parametrize(
    "answer", [None, Answer(body=call("in-progress")), Answer(400, body={"code": 21220})]
)
def test_a_call_that_may_not_have_been_cancelled_is_not_made_again(rig, answer):
    assert dial(rig, Answer(201, body=call(queue_time="90000")), answer).outcome == "accepted"


def look_up(rig, *answers, age_s=300, to=PHONE):
    rig.now = NOW + age_s
    found = provider(rig, *answers).look_up(Lookup("r-1", "c-1", NOW, to, 0))
    assert len(rig.server.requests) == len(answers)
    return found


def listing(status, after_s=1):
    return Answer(body={"calls": [call(status, date_created=formatdate(NOW + after_s))]})


@pytest.mark.parametrize(
    ("status", "meaning", "code"),
    [
        *((each, "accepted", "twilio-call") for each in ("ringing", "in-progress", "completed")),
        ("busy", "undelivered", "busy"),
        ("no-answer", "undelivered", "no-answer"),
        ("failed", "undelivered", "twilio-failed"),
    ],
)
def test_a_lookup_finds_the_call_by_its_time(rig, status, meaning, code):
    found = look_up(rig, listing(status))
    assert (found.id, found.claim, found.status, found.code) == ("r-1", "c-1", meaning, code)
    assert_the_library_asks_the_same(
        rig, lambda calls: calls.page(to=PHONE, from_=OURS, page_size=50)
    )


@pytest.mark.parametrize("after_s", [-3600, 200])
@pytest.mark.parametrize(("age_s", "verdict"), [(300, None), (3600, NotTaken())])
def test_only_an_old_call_that_is_not_listed_was_never_taken(rig, after_s, age_s, verdict):
    assert look_up(rig, listing("completed", after_s), age_s=age_s) == verdict


@pytest.mark.parametrize(("after", "verdict"), [("canceled", NotTaken()), ("in-progress", None)])
def test_a_lookup_cancels_a_call_that_is_still_queued(rig, after, verdict):
    assert look_up(rig, listing("queued"), Answer(body=call(after))) == verdict
    assert (rig.request.path, form(rig.request)) == (f"{CALLS}/CA1.json", {"Status": "canceled"})


@pytest.mark.parametrize(
    "answer", [None, Answer(401, body={"code": 20003}), Answer(body={"calls": [call("busy")]})]
)
def test_a_list_that_cannot_be_read_settles_nothing(rig, answer):
    assert look_up(rig, answer, age_s=3600) is None


def test_without_the_number_nothing_is_asked(rig):
    assert look_up(rig, age_s=3600, to="") is None


@pytest.mark.parametrize(
    ("status", "error", "code", "cause"),
    [
        ("failed", "", "twilio-failed", "bad-address"),
        ("failed", PHONE[1:], "twilio-failed", "bad-address"),
        ("failed", "10004", "twilio-10004", "throttled"),
        ("failed", "10005", "twilio-10005", "account-problem"),
        ("failed", "21216", "twilio-21216", "rejected"),
        ("canceled", "", "twilio-canceled", "throttled"),
    ],
)
def test_whose_fault_a_failed_call_is(status, error, code, cause):
    (receipt,) = read("id=r-1&claim=c-1&stage=ended", CallStatus=status, ErrorCode=error).events
    assert (receipt.status, receipt.code, receipt.cause) == ("undelivered", code, cause)


@pytest.mark.parametrize(
    "query", ["stage=answered", "id=r-1&stage=answered", "id=r-1&claim=c-1&stage=other"]
)
def test_a_call_that_we_cannot_place_is_ended(query):
    answer = read(query)
    assert (answer.events, answer.turn, answer.xml) == ([], None, "<Response/>")


def written(script):
    return hook().write_script(CallTurn("v.1:a", "c-1", "answered"), script)


def assert_same_twiml(ours, theirs):
    assert canonicalize(ours) == canonicalize(str(theirs))


def test_a_question_is_the_twiml_that_twilios_library_builds():
    url = f"{HOOK}?id=v.1%3Aa&claim=c-1&stage=menu&listener=person#rc=3&rp=all"
    theirs = VoiceResponse()
    gather = theirs.gather(action=url, num_digits=1, finish_on_key="", timeout=10)
    gather.say(HOSTILE, language="es-MX")
    theirs.redirect(url)
    assert_same_twiml(written(Script((HOSTILE,), "es-MX", "menu", "person", 10)), theirs)


@pytest.mark.parametrize("words", [(), ("Thank you.", HOSTILE)])
def test_last_words_are_the_twiml_that_twilios_library_builds(words):
    theirs = VoiceResponse()
    for each in words:
        theirs.say(each, language='en"><Dial>')
    theirs.hangup()
    assert_same_twiml(written(Script(words, 'en"><Dial>')), theirs)


@given(st.text(st.characters() | st.sampled_from("\x00\x0b\x1b\ud800\uffff<&")))
def test_any_text_is_only_said(text):
    document = fromstring(written(Script((f"a{text}z",), "en-US")).encode())
    assert [each.tag for each in document.iter()] == ["Response", "Say", "Hangup"]
    assert [c for c in document[0].text if c.isalnum()] == [c for c in f"a{text}z" if c.isalnum()]


class Ringing:
    """A clinic's one call, for which the test plays Twilio to the real hooks app."""

    def __init__(self, office):
        self.office = office
        office.book("03-03 09:00", phone=PHONE)
        (made,) = office.vendors["voice"].calls
        self.id = made.message.id
        self._url = f"{HOOK}?{urlencode({'id': self.id, 'claim': made.message.claim})}&stage="

    def post(self, url, token="t0ken", changed=None, **fields):
        """`changed` alters the fields after they are signed."""
        parts, fields = urlsplit(url), {"CallStatus": "in-progress", "To": PHONE} | fields
        signed = RequestValidator(token).compute_signature(url.partition("#")[0], fields)
        request = {
            "rawPath": f"/hooks{parts.path}",
            "rawQueryString": parts.query,
            "headers": {"x-twilio-signature": signed},
            "requestContext": {"stage": "$default", "http": {"method": "POST"}},
            "body": urlencode(fields | (changed or {})),
        }

        def resolve(deps, _):
            deps = replace(deps, hooks_url=HOOKS, secret=lambda _: CachedSecret(twilio_secret()))
            return hooks_app(deps).resolve(request, None)

        return self.office.run_to_end("hooks", resolve)

    def turn(self, url, **fields):
        answer = self.post(url, **fields)
        assert (answer["statusCode"], answer["headers"]["Content-Type"]) == (200, "text/xml")
        return fromstring(answer["body"])

    def answer(self, by="human"):
        return self.turn(self._url + "answered", AnsweredBy=by)

    def silence(self, document):
        return self.turn(document.findtext("Redirect"))

    def press(self, document, key):
        return self.turn(document.find("Gather").get("action"), Digits=key)

    def end(self, status="completed"):
        assert self.post(self._url + "ended", CallStatus=status)["statusCode"] < 300

    @property
    def lines_in_use(self):
        return sum(len(each.ends_by) for each in self.office.store.all(CallsInProgress))

    @property
    def reason(self):
        self.office.wait(2)
        return self.office.calls(day="2027-03-03").get("a")


@pytest.fixture
def ringing(open_office):
    return Ringing(open_office(VOICE, plan=plan_with('2d,channels = ["voice"], template = "call"')))


def said(document):
    return " ".join(each.text for each in document.iter("Say"))


@pytest.mark.parametrize(
    ("key", "words", "response"),
    [("1", "is confirmed", "confirmed"), ("2", "another time", "rebook")],
)
def test_a_person_hears_the_message_and_answers(ringing, key, words, response):
    first = ringing.answer()
    assert said(first) == WORDS
    menu = ringing.silence(first)
    assert said(menu).startswith("Press 1 to confirm")
    again = ringing.press(menu, "3")
    assert said(again) == WORDS
    last = ringing.press(ringing.silence(again), key)
    assert (words in said(last), last[-1].tag) == (True, "Hangup")
    ringing.end()
    assert ringing.office.shown("a")["response"] == response


def test_nine_stops_calls_to_the_number_that_twilio_rang(ringing):
    assert "no more automated calls" in said(ringing.press(ringing.answer(), "9"))
    ringing.end()
    ringing.office.wait(2 * 86_400)  # By then, the limit of a call a day is no reason.
    ringing.office.book("03-04 16:00", id="b", phone=PHONE)
    assert len(ringing.office.vendors["voice"].calls) == 1
    assert ringing.office.calls(day="2027-03-04") == {"b": "opted-out"}


@pytest.mark.parametrize(
    ("verdict", "has_menu", "reason"),
    [
        ("human", True, None),
        ("machine_end_beep", False, None),
        ("machine_end_silence", False, None),
        ("machine_end_other", True, "unknown"),
        ("unknown", True, "unknown"),
    ],
)
def test_who_answered_decides_whether_silence_tells_them(ringing, verdict, has_menu, reason):
    first = ringing.answer(verdict)
    assert said(first) == WORDS
    assert ("Press 1" in said(ringing.silence(first))) is has_menu
    ringing.end()
    ringing.office.wait(3600)
    assert ringing.reason == reason


@pytest.mark.parametrize("verdict", ["fax", "machine_start"])
def test_what_cannot_take_a_message_gets_none(ringing, verdict):
    assert [each.tag for each in ringing.answer(verdict)] == ["Hangup"]


@pytest.mark.parametrize(
    ("status", "reason"),
    [("busy", "not-yet"), ("no-answer", "not-yet"), ("failed", "undelivered")],
)
def test_a_calls_end_frees_its_line(ringing, status, reason):
    assert ringing.lines_in_use == 1
    ringing.end("ringing")
    assert ringing.lines_in_use == 1
    ringing.end(status)
    assert (ringing.reason, ringing.lines_in_use) == (reason, 0)


@pytest.mark.parametrize("forgery", [{"token": "guess"}, {"changed": {"Digits": "1"}}])
def test_a_forged_key_hears_nothing_and_changes_nothing(ringing, forgery):
    url = ringing.answer().find("Gather").get("action")
    before = ringing.office.shown("a"), ringing.office.shown(ringing.id)
    answer = ringing.post(url, Digits="2", **forgery)
    assert (answer["statusCode"], answer["body"]) == (403, "")
    assert (ringing.office.shown("a"), ringing.office.shown(ringing.id)) == before
