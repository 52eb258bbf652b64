from base64 import b64encode
from dataclasses import replace
from types import SimpleNamespace

import pytest

from duebell.api.hl7 import hl7_app
from duebell.config.model import Hl7Config
from duebell.domain.schedule.source import Appointment
from duebell.intake.health import report_feed_silence
from tests.api.front import CONFIG, new_deps, request
from tests.support.hl7 import cancellation, message, pid, siu
from tests.support.office import HOUR

BOOKING = siu("S12", site="lakeside", at="202703010859")


class Hook:
    def __init__(self):
        config = replace(CONFIG, hl7=Hl7Config(secret="s"))
        secret = SimpleNamespace(read=lambda: "the-secret")
        self.deps = replace(new_deps(), config=config, secret=lambda _: secret)
        self.app, self.runtime = hl7_app(self.deps), self.deps.runtime

    def post(self, text, secret="the-secret"):
        headers = {"authorization": f"Bearer {secret}"}
        return self.app.resolve(request("POST", "/hooks/hl7", text.encode(), headers), None)

    def acks(self, text):
        """Each segment of the answer, cut into its fields."""
        reply = self.post(text)
        assert reply["statusCode"] == 200
        return [segment.split("|") for segment in reply["body"].split("\r")[:-1]]

    def states(self):
        return [visit.state for visit in self.deps.store.all(Appointment)]

    def silence_s(self):
        report_feed_silence(self.deps)
        return self.runtime.emitted[-1]["FeedSilenceSeconds"]


def test_the_ack_turns_the_header_round():
    hook = Hook()
    msh, msa = hook.acks(BOOKING)
    assert msh[:7] == ["MSH", "^~\\&", "DUEBELL", "CLOUD", "EHR", "MAIN", "20270301150000+0000"]
    assert (msh[8], msh[10:], len(msh[9])) == ("ACK^S12^ACK", ["P", "2.5.1"], 20)
    assert (msa, hook.states()) == (["MSA", "AA", "m-1"], ["booked"])


@pytest.mark.parametrize(
    ("text", "code", "is_alarming"),
    [
        (cancellation(), "AA", False),
        (siu("S23"), "AA", False),
        (cancellation(f15="AL", f16="NE"), "CA", False),
        (cancellation(f15="NE", f16="AL"), "AA", False),
        (siu("S12", site="Oncology"), "AE", True),
        (siu("S12", site="Oncology", f15="ER"), "CE", True),
        (cancellation(f11="T"), "AR", True),
    ],
)
def test_the_code_and_the_alarm(text, code, is_alarming):
    hook = Hook()
    acks = hook.acks(text)
    assert (acks[1][1], hook.runtime.emitted) == (code, [{"RejectedRows": 1}] * is_alarming)
    assert "Oncology" not in str(acks) + str(hook.runtime.logged)


def test_a_refusal_names_the_field_in_the_form_of_the_senders_version():
    _, msa, err = Hook().acks(siu("S12", site="lakeside", who=pid("1~2")))
    assert (msa[3][:6], err[3:5], err[8]) == (
        "PID-3:",
        ["102^Data type error^HL70357", "E"],
        msa[3],
    )
    msh, msa = Hook().acks(siu("S12", f12="2.3").replace("SIU^S12", "SIU"))
    assert (msh[8], len(msa), "SIU\\S\\S12" in msa[3]) == ("ACK", 4, True)


def test_each_message_of_a_body_has_its_own_ack():
    acks = Hook().acks(BOOKING + siu("S12", "", id="b", control="m-2"))
    assert [each[1:3] for each in acks if each[0] == "MSA"] == [["AA", "m-1"], ["AE", "m-2"]]


def test_there_is_no_ack_unless_the_change_is_stored(monkeypatch):
    hook = Hook()
    hook.acks(BOOKING)
    monkeypatch.setattr(hook.deps.store, "put", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        hook.post(cancellation())


def test_what_is_refused_outright():
    hook = Hook()
    assert (hook.post(BOOKING, "a-guess")["statusCode"], hook.runtime.emitted) == (401, [])
    statuses = [hook.post(each)["statusCode"] for each in ("", "{}", "MSH|", BOOKING * 501)]
    assert (statuses, len(hook.runtime.emitted), hook.states()) == ([400, 400, 400, 413], 4, [])


def test_only_a_scheduling_message_ends_a_silence():
    hook = Hook()  # at 9:00 on a Monday
    assert hook.silence_s() == 0
    hook.runtime.sleep(24 * HOUR)
    hook.acks(message("ADT^A08", pid()) + cancellation(f11="T"))
    assert hook.silence_s() == 9 * HOUR
    hook.acks(cancellation())
    assert hook.silence_s() == 0


@pytest.mark.parametrize(
    ("charset", "status"), [("; charset=ISO-8859-1", 200), ("", 400), ("; charset=klingon", 400)]
)
def test_the_body_is_read_in_the_charset_that_it_names(charset, status):
    hook, body = Hook(), BOOKING.replace("Doe", "Muñoz").encode("latin-1")
    headers = {"authorization": "Bearer the-secret", "content-type": f"text/plain{charset}"}
    reply = hook.app.resolve(request("POST", "/hooks/hl7", body, headers), None)
    assert (reply["statusCode"], "charset" in reply["body"]) == (status, status == 400)


@pytest.mark.parametrize(
    ("login", "status"),
    [
        (b"mirth:the-secret", 200),
        (b":the-secret", 200),
        (b"\xff:the-secret", 200),
        (b"the-secret", 401),
        (b"the-secret:", 401),
        (b"mirth:a-guess", 401),
        (b"mirth:\xff", 401),
    ],
)
def test_the_secret_may_be_a_basic_password(login, status):
    headers = {"authorization": f"Basic {b64encode(login).decode()}"}
    reply = Hook().app.resolve(request("POST", "/hooks/hl7", BOOKING.encode(), headers), None)
    assert reply["statusCode"] == status
    assert reply["headers"].get("WWW-Authenticate", "").startswith("Basic") == (status == 401)


@pytest.mark.parametrize(
    ("used", "answered"),
    [
        ("Application/HL7-v2; charset=ISO-8859-1", "application/hl7-v2"),
        ("application/hl7-v2+er7", "application/hl7-v2+er7"),
        ("application/hl7-v2-jo-doe", "x-application/hl7-v2+er7"),
        ("text/html", "x-application/hl7-v2+er7"),
    ],
)
def test_the_ack_has_the_hl7_media_type_of_the_request(used, answered):
    headers = {"authorization": "Bearer the-secret", "content-type": used}
    reply = Hook().app.resolve(request("POST", "/hooks/hl7", BOOKING.encode(), headers), None)
    assert reply["headers"]["Content-Type"] == f"{answered}; charset=utf-8"
