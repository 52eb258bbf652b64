"""Twilio and SES on the local cloud: sends, receipts, consent, replies and erasure."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import parse_qsl, urldefrag

import pytest
import requests
from twilio.request_validator import RequestValidator

from duebell.config_file.loading import load_config
from duebell_tools.local import staff_accounts
from tests.support.deployment import deployed, eventually
from tests.support.receiver import SECRET, ack, events_toml, parsed
from tests.support.server import Answer, Server

AUTH_TOKEN = "the-auth-token"
CLINIC = "+12025550100"
TOML = """
[channels.sms]
provider = "twilio"
url = "{url}"
secret = "duebell/twilio"
from = "{number}"
rate = 5
concurrency = 2

[channels.email]
provider = "ses"
from = "North Clinic <reminders@example.com>"
rate = 5
concurrency = 2
"""
TEMPLATES = """
[templates.visit]
sms = "See you in room {{ room }}."
email = { subject = "Your visit", text = "Room {{ room }}. To stop these: {{ unsubscribe_url }}" }

[templates.coming]
sms = "See you at {{ start_time }}."
email = { subject = "Your visit", text = "{{ confirm_url }}" }

[templates.thanks]
sms = "Thank you."

[plans.default]
steps = [{ before = "2d", channels = ["sms", "email"], template = "coming" }]

[replies]
answers = { confirm = "thanks" }
"""

http = requests.Session()
http.trust_env = False


def new_sid():
    return f"SM{uuid.uuid4().hex}"


@pytest.fixture(scope="module")
def twilio():
    with Server() as server:
        server.respond = lambda _: Answer(201, body={"sid": new_sid(), "status": "queued"})
        yield server


@pytest.fixture(scope="module")
def engine():
    with Server() as server:
        server.respond = ack
        yield server


@pytest.fixture(scope="module")
def stack(tmp_path_factory, twilio, engine):
    toml = TOML.format(url=twilio.url, number=CLINIC) + TEMPLATES + events_toml(engine.url, "hl7")
    with deployed(tmp_path_factory.mktemp("stack"), toml) as deployment:
        secret = json.dumps({"account_sid": "AC" + "1" * 32, "auth_token": AUTH_TOKEN})
        deployment.client("secretsmanager").create_secret(
            Name="duebell/twilio", SecretString=secret
        )
        deployment.client("secretsmanager").create_secret(
            Name="duebell/events", SecretString=SECRET
        )
        yield deployment


def enrol(stack, person, **details):
    stack.take([{"kind": "recipient", "id": person, **details}])


def remind(stack, id, person, channel, room="4"):
    """Returns the state in which the reminder comes to rest."""
    reminder = {"id": id, "recipient": person, "channel": channel, "template": "visit"}
    stack.take([reminder | {"data": {"room": room}}])
    eventually(lambda: stack.state(id) not in ("scheduled", "queued", "sending"), limit_s=90)
    return stack.state(id)


def texts_to(twilio, phone):
    """duebell also asks Twilio for its lists now and then, and those requests have no body."""
    forms = (dict(parse_qsl(each.body.decode())) for each in twilio.requests if each.body)
    return [form for form in forms if form["To"] == phone]


def emails_to(stack, address):
    accounts = http.get(f"{stack.env['AWS_ENDPOINT_URL']}/_ministack/ses/messages").json()
    return [mail for box in accounts["messages"].values() for mail in box if address in mail["To"]]


def post_signed(url, form, token=AUTH_TOKEN):
    url, form = urldefrag(url).url, {"MessageSid": new_sid(), **form}
    signature = RequestValidator(token).compute_signature(url, form)
    return http.post(url, data=form, headers={"X-Twilio-Signature": signature})


def book(stack, person, **details):
    start = (datetime.now(UTC) + timedelta(1)).isoformat(timespec="minutes")
    visit = {"kind": "appointment", "id": f"{person}:visit", "recipient": person, "start": start}
    stack.take([visit | details])
    return visit["id"]


def text_back(stack, phone, text, **more):
    form = {"From": phone, "To": CLINIC, "Body": text, "SmsStatus": "received", "FromZip": ""}
    response = post_signed(f"{stack.env['DUEBELL_HOOKS_URL']}/twilio", form | more)
    assert (response.status_code, response.text) == (200, "<Response/>")


def publish(stack, event):
    [described] = stack.client("cloudformation").describe_stacks()["Stacks"]
    [topic] = [o["OutputValue"] for o in described["Outputs"] if o["OutputKey"] == "EventsTopic"]
    stack.client("sns").publish(TopicArn=topic, Message=json.dumps(event))


def whole_table(stack):
    dynamodb = stack.client("dynamodb")
    [table] = dynamodb.list_tables()["TableNames"]
    return str([page["Items"] for page in dynamodb.get_paginator("scan").paginate(TableName=table)])


def test_only_a_signed_receipt_makes_a_text_delivered(stack, twilio):
    enrol(stack, "ana", phone="+12025550141")
    assert remind(stack, "ana:1", "ana", "sms") == "sent"
    [text] = texts_to(twilio, "+12025550141")
    assert (text["From"], text["Body"]) == (CLINIC, "See you in room 4.")

    callback, receipt = text["StatusCallback"], {"MessageStatus": "delivered"}
    assert post_signed(callback, receipt, token="a-guess").status_code == 403
    assert http.post(callback, data=receipt).status_code == 403
    assert http.post(callback, data=b"\xff").status_code == 403
    assert stack.state("ana:1") == "sent"
    assert post_signed(callback, receipt).status_code == 204
    assert stack.state("ana:1") == "delivered"


def test_unsubscribing_takes_a_post_and_suppresses_the_next_email(stack):
    enrol(stack, "ben", email="ben@example.com")
    assert remind(stack, "ben-1", "ben", "email") == "sent"
    [mail] = emails_to(stack, "ben@example.com")
    assert mail["Subject"] == "Your visit"
    link = re.search(r"http\S+", mail["BodyText"])[0]
    assert link.startswith(stack.env["DUEBELL_HOOKS_URL"])

    assert "<button>" in http.get(link).text
    assert http.post(f"{link.rpartition('/')[0]}/{'x' * 24}").status_code == 404
    assert remind(stack, "ben-2", "ben", "email") == "sent"
    assert http.post(link, data={"List-Unsubscribe": "One-Click"}).status_code == 200
    assert remind(stack, "ben-3", "ben", "email") == "suppressed"
    assert len(emails_to(stack, "ben@example.com")) == 2


def test_a_complaint_on_the_events_topic_suppresses_the_next_email(stack):
    """The emulator's SES reports nothing, so this speaks for it."""
    enrol(stack, "cy", email="cy@example.com")
    event = {
        "eventType": "Complaint",
        "mail": {"messageId": "m-1", "destination": ["cy@example.com"], "tags": {}},
        "complaint": {"complainedRecipients": [{"emailAddress": "cy@example.com"}]},
    }
    publish(stack, event)
    eventually(lambda: "complaint" in whole_table(stack), limit_s=60)
    assert remind(stack, "cy-1", "cy", "email") == "suppressed"


def test_a_stop_covers_everybody_on_the_phone(stack, twilio):
    phone = "+12025550142"
    for person in ("dee", "sibling"):
        enrol(stack, person, phone=phone)
    text_back(stack, phone, "Stop")
    assert remind(stack, "dee-1", "dee", "sms") == "suppressed"
    assert remind(stack, "sibling-1", "sibling", "sms") == "suppressed"
    assert not texts_to(twilio, phone)


def test_a_repeated_c_confirms_and_is_thanked_once(stack, twilio):
    phone, sid = "+12025550144", new_sid()
    visit = book(stack, "fay", phone=phone)
    eventually(lambda: texts_to(twilio, phone))
    for _ in range(3):
        text_back(stack, phone, "C", MessageSid=sid)
    assert stack.ask("show", visit)["response"] == "confirmed"
    eventually(lambda: texts_to(twilio, phone)[-1]["Body"] == "Thank you.")
    assert len(stack.lines("ledger", "--recipient", "fay")) == 2


def test_a_c_reaches_an_interface_engine_after_a_redrive_and_a_retry(stack, twilio, engine):
    phone, answers = "+12025550147", iter([lambda _: Answer(410), partial(ack, code="AE")])
    engine.respond = lambda request: (next(answers, ack) if b"jay" in request.body else ack)(
        request
    )

    def posts():
        return [parsed(request) for request in engine.requests if b"jay" in request.body]

    visit = book(stack, "jay", phone=phone)
    eventually(lambda: texts_to(twilio, phone))
    text_back(stack, phone, "C")
    eventually(lambda: stack.invoke("event-backlog")["dead"])
    assert stack.ask("redrive-events") == {"redriven": 1}
    eventually(lambda: len(posts()) == 3, limit_s=90)
    eventually(lambda: stack.invoke("event-backlog") == {"waiting": 0, "dead": 0})
    said = {(m.sch.sch_2.value, m.pid.pid_3.value, m.sch.sch_25.value) for m in posts()}
    assert said == {(visit, "jay^^^^MR", "Confirmed")}
    assert len({each.msh.msh_10.value for each in posts()}) == 1


def test_a_yes_that_twilio_takes_for_start_lifts_no_block(stack):
    phone = "+12025550145"
    enrol(stack, "gus", phone=phone)
    text_back(stack, phone, "Please stop texting me")
    text_back(stack, phone, "Yes!", OptOutType="START")
    assert remind(stack, "gus-1", "gus", "sms") == "suppressed"
    text_back(stack, phone, "START", OptOutType="START")
    assert remind(stack, "gus-2", "gus", "sms") == "sent"


def test_an_emails_link_confirms_only_when_its_button_is_pressed(stack):
    visit = book(stack, "hal", email="hal@example.com")
    [mail] = eventually(lambda: emails_to(stack, "hal@example.com"))
    link = mail["BodyText"].strip()
    assert "<button>" in http.get(link).text
    assert stack.ask("show", visit)["response"] is None
    assert http.post(link[:-4] + "none").status_code == 404
    assert "is confirmed" in http.post(link).text
    assert stack.ask("show", visit)["response"] == "confirmed"


def test_a_reply_on_the_events_topic_is_obeyed(stack):
    """As AWS SMS would publish it."""
    phone = "+12025550146"
    visit = book(stack, "ida", phone=phone)
    eventually(lambda: stack.lines("ledger", "--recipient", "ida")[0]["state"] == "sent")
    reply = {"inboundMessageId": "m-2", "originationNumber": phone, "destinationNumber": CLINIC}
    publish(stack, reply | {"messageBody": "C", "messageKeyword": "KEYWORD_111122223333"})
    eventually(lambda: stack.ask("show", visit)["response"] == "confirmed", limit_s=60)


def test_a_reply_is_kept_for_the_desk_until_its_writer_is_erased(stack, twilio):
    phone, email, room, words = "+12025550143", "eve@example.com", "Oncology", "Can't come, sorry"
    enrol(stack, "eve", phone=phone, email=email)
    assert remind(stack, "eve-1", "eve", "sms", room) == "sent"
    text_back(stack, phone, words)
    assert words in [reply["text"] for reply in stack.lines("replies")]
    post_signed(texts_to(twilio, phone)[0]["StatusCallback"], {"MessageStatus": "delivered"})
    assert room not in whole_table(stack)  # dropped once it has arrived
    details = [phone[2:], email, "t come"]
    assert all(detail in whole_table(stack) for detail in details)

    stack.ask("erase", "eve")
    assert [detail for detail in details if detail in whole_table(stack)] == []
    assert words not in [reply["text"] for reply in stack.lines("replies")]


def test_no_log_holds_an_address_or_a_text(stack):
    logs = stack.client("logs")
    groups = [group["logGroupName"] for group in logs.describe_log_groups()["logGroups"]]
    written = str([logs.filter_log_events(logGroupName=name)["events"] for name in groups])
    assert "ana:1" in written
    for account in staff_accounts(load_config(stack.config)):  # The audit log names staff.
        written = written.replace(account.email, "")
    assert not re.search(r"20255501|@example\.com|Oncology|t come|/unsubscribe/[\w-]{24}", written)
