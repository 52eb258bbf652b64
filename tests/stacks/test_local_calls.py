"""The Twilio stand-in's calls, made with Twilio's own library and scripted with its TwiML."""

from dataclasses import replace
from urllib.parse import parse_qsl

import pytest
from twilio.base.exceptions import TwilioRestException
from twilio.http.http_client import TwilioHttpClient
from twilio.request_validator import RequestValidator
from twilio.rest import Client
from twilio.twiml.voice_response import VoiceResponse

from duebell.config.model import ChannelConfig, Config, ProviderConfig
from duebell_tools.local import twilio
from duebell_tools.local.loopback import serving
from duebell_tools.local.twilio_wire import ACCOUNT_SID, AUTH_TOKEN
from tests.support.deployment import eventually
from tests.support.server import Answer, Server

CLINIC, ANA, BEN = "+13125550100", "+13125550143", "+13125550144"
VOICE = ChannelConfig(provider="twilio-voice", from_=CLINIC, secret="calls")
CONFIG = Config(name="t", region="us-east-1", channels={"voice": VOICE})


def scripts():
    first, silence, key = VoiceResponse(), VoiceResponse(), VoiceResponse()
    first.say("Hello")
    first.gather(action="key?n=1", num_digits=2, timeout=60).say("Sí & <no>", language="es-MX")
    first.redirect("/silence")
    silence.say("Goodbye")
    key.say("Thanks")
    key.hangup()
    key.say("This is never said.")
    return {"/first": first, "/silence": silence, "/key?n=1": key, "/end": ""}


class Exchange:
    def __init__(self, hooks, stand_in, url):
        self.hooks, self.stand_in, self.scripts = hooks, stand_in, scripts()
        hooks.respond = lambda request: Answer(body=str(self.scripts[request.path]).encode())
        http = TwilioHttpClient()
        http.session.trust_env = False
        client = Client(ACCOUNT_SID, AUTH_TOKEN, http_client=http)
        client.api.base_url = url
        self.calls = client.calls

    def dial(self, to=ANA, **changes):
        urls = {"url": f"{self.hooks.url}/first#rc=3", "status_callback": f"{self.hooks.url}/end"}
        options = {"from_": CLINIC, "machine_detection": "DetectMessageEnd"} | urls
        return self.calls.create(to=to, **options | changes)

    @property
    def line(self):
        return self.stand_in.calls.line_to(ANA)

    def posted(self, *names):
        """Waits for the call's end. Each request is its path, and then the fields named."""
        eventually(lambda: any(each.path == "/end" for each in self.hooks.requests))
        rows = []
        for each in self.hooks.requests:
            fields, signed = dict(parse_qsl(each.body.decode())), each.headers["X-Twilio-Signature"]
            assert RequestValidator(AUTH_TOKEN).validate(self.hooks.url + each.path, fields, signed)
            rows.append((each.path, *map(fields.get, names)))
        return rows

    def words(self, kind):
        (call,) = self.stand_in.phones.newest_first()[0].calls
        return [each.words for each in call.moments if each.kind == kind]


@pytest.fixture
def exchange():
    with Server() as hooks, serving(stand_in := twilio.StandIn(CONFIG, hooks.url)) as url:
        yield Exchange(hooks, stand_in, url)


@pytest.mark.parametrize(("keys", "digits"), [("12", "12"), ("1#", "1")])
def test_a_person_on_a_landline_hears_the_script_and_presses_keys(exchange, keys, digits):
    exchange.stand_in.phones.set_failure(ANA, "30006")
    call = exchange.dial()
    assert (call.status, call.queue_time, exchange.hooks.requests) == ("queued", "0", [])
    assert exchange.line.stop_ringing("person")
    assert all(map(exchange.line.key_in, keys))
    assert exchange.posted("CallStatus", "AnsweredBy", "Digits") == [
        ("/first", "in-progress", "human", None),
        ("/key?n=1", "in-progress", "human", digits),
        ("/end", "completed", "human", None),
    ]
    assert {row[1:] for row in exchange.posted("CallSid", "From", "To")} == {
        (call.sid, CLINIC, ANA)
    }
    assert exchange.words("said") == ["Hello", "Sí & <no>", "Thanks"]


@pytest.mark.parametrize(
    ("detection", "verdict"),
    [("DetectMessageEnd", "machine_end_beep"), ("Enable", "machine_start"), (None, None)],
)
def test_a_machine_presses_nothing(exchange, detection, verdict):
    exchange.dial(machine_detection=detection)
    exchange.line.stop_ringing("machine")
    assert not exchange.line.key_in("1")
    assert exchange.posted("AnsweredBy") == [(p, verdict) for p in ("/first", "/silence", "/end")]


def test_a_persons_silence_goes_on_to_the_next_verb(exchange):
    exchange.scripts["/first"].verbs[1].attrs["timeout"] = 0
    exchange.dial()
    exchange.line.stop_ringing("person")
    assert exchange.posted("Digits") == [("/first", None), ("/silence", None), ("/end", None)]


def test_hanging_up_fetches_nothing_more(exchange):
    exchange.dial()
    exchange.line.stop_ringing("person")
    exchange.line.hang_up()
    assert exchange.posted("CallStatus") == [("/first", "in-progress"), ("/end", "completed")]


@pytest.mark.parametrize("status", ["busy", "no-answer"])
def test_an_unanswered_call_reports_only_its_end(exchange, status):
    exchange.dial()
    exchange.line.stop_ringing(status)
    assert exchange.posted("CallStatus", "AnsweredBy") == [("/end", status, None)]


def test_a_call_that_rings_out_says_so(exchange):
    exchange.dial(timeout=0)
    assert exchange.posted("CallStatus") == [("/end", "no-answer")]
    assert exchange.words("note") == ["Nobody answered, so it stopped ringing."]


def test_an_unreachable_phone_fails(exchange):
    exchange.stand_in.phones.set_failure(ANA, "30003")
    exchange.dial()
    assert exchange.posted("CallStatus") == [("/end", "failed")]


def test_a_phone_that_is_ringing_is_busy(exchange):
    first, second = exchange.dial(), exchange.dial()
    assert exchange.posted("CallSid", "CallStatus") == [("/end", second.sid, "busy")]
    assert exchange.line.call.sid == first.sid


def test_calls_are_listed_and_only_an_unanswered_one_is_cancelled(exchange):
    answered, ringing = exchange.dial(), exchange.dial(BEN)
    exchange.line.stop_ringing("person")
    for call in (answered, ringing):
        exchange.calls(call.sid).update(status="canceled")
    listed = [(each.sid, each.status) for each in exchange.calls.list(from_=CLINIC)]
    assert listed == [(ringing.sid, "canceled"), (answered.sid, "in-progress")]
    assert [each.sid for each in exchange.calls.list(to=BEN)] == [ringing.sid]
    assert exchange.calls.list(from_=BEN) == []
    with pytest.raises(TwilioRestException, match="no such call"):
        exchange.calls("CA0").update(status="canceled")


@pytest.mark.parametrize(
    ("changes", "code"), [({"to": "+999"}, 21211), ({"from_": ""}, 21213), ({"url": ""}, 21205)]
)
def test_it_refuses_a_call_that_lacks_something(exchange, changes, code):
    with pytest.raises(TwilioRestException) as refused:
        exchange.dial(**changes)
    assert (refused.value.code, exchange.calls.list()) == (code, [])


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("<Response>", "not XML"),
        ("<Say>Hello</Say>", "not TwiML"),
        ("<Response><Dial/></Response>", "the verb Dial"),
        ("<Response><Redirect/></Response>", "never ended"),
    ],
)
def test_a_bad_script_ends_the_call_and_says_why(exchange, script, why):
    exchange.scripts["/first"] = script
    exchange.dial()
    exchange.line.stop_ringing("machine")
    assert exchange.posted("CallStatus")[-1] == ("/end", "completed")
    assert why in exchange.words("note")[-1]


def test_calls_and_their_backup_are_redirected_whatever_the_texts_use():
    voice = replace(VOICE, backup=ProviderConfig(provider="twilio-voice", secret="spare"))
    sms = ChannelConfig(provider="twilio", secret="texts", url="http://127.0.0.1:8")
    config = replace(CONFIG, channels={"sms": sms, "voice": voice})
    assert [each.secret for each in twilio.stands_in_for(config)] == ["calls", "spare"]
    assert not twilio.takes_texts(config)
    after = twilio.redirected(config, "http://127.0.0.1:9").channels
    assert [each.url for each in after["voice"].providers] == ["http://127.0.0.1:9"] * 2
    assert after["sms"] == sms
