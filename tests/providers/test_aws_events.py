import json

import botocore.session
import pytest
from hypothesis import given
from hypothesis import strategies as st

from duebell.domain.providers.provider import AddressBlocked, DeliveryStatus, InboundText, Receipt
from duebell.providers.adapter import read_event
from duebell.providers.ses import to_tag
from tests.providers.rig import EMAIL, OURS, PHONE

MAIL = {"destination": [EMAIL], "tags": {"id": [to_tag("v.1:a")], "claim": [to_tag("c-1")]}}
CONTEXT = {"id": "v.1:a", "claim": "c-1"}
INBOUND = {
    "inboundMessageId": "m-1",
    "originationNumber": PHONE,
    "destinationNumber": OURS,
    "messageBody": "Can't come",
}


def read(**event):
    return read_event(json.dumps(event))


def bounce(kind, subtype, **recipient):
    recipients = [{"emailAddress": "forwarded@example.com", **recipient}]
    details = {"bounceType": kind, "bounceSubType": subtype, "bouncedRecipients": recipients}
    return {"eventType": "Bounce", "bounce": details}


def complaint(**details):
    return {"eventType": "Complaint", "complaint": {"complaintSubType": None, **details}}


def test_what_rode_out_with_an_email_comes_back(rig):
    rig.send("ses")
    tags = {tag["Name"]: [tag["Value"]] for tag in rig.json["EmailTags"]}
    assert read(eventType="Delivery", mail={"tags": tags}) == [
        Receipt("v.1:a", "c-1", DeliveryStatus.DELIVERED, "ses-Delivery")
    ]


@pytest.mark.parametrize(
    ("event", "status", "reason"),
    [
        ({"eventType": "Send"}, "accepted", None),
        ({"eventType": "DeliveryDelay"}, "accepted", None),
        ({"eventType": "Reject"}, "undelivered", None),
        ({"eventType": "Rendering Failure"}, "undelivered", None),
        (bounce("Permanent", "General"), "undelivered", "bounce"),
        (bounce("Permanent", "NoEmail", status="5.1.1"), "undelivered", "bounce"),
        (bounce("Permanent", "General", status="5.7.26"), "undelivered", None),
        (bounce("Permanent", "Suppressed"), "undelivered", None),
        (bounce("Permanent", "OnAccountSuppressionList"), "undelivered", None),
        (bounce("Transient", "MailboxFull"), "undelivered", None),
        (bounce("Transient", "General", action="failed"), "undelivered", None),
        (bounce("Transient", "General"), "accepted", None),
        (complaint(), "delivered", "complaint"),
        (complaint(complaintFeedbackType="not-spam"), "delivered", None),
        (complaint(complaintSubType="OnAccountSuppressionList"), "undelivered", "complaint"),
    ],
)
def test_what_each_ses_event_means(event, status, reason):
    receipt, *blocks = read(mail=MAIL, **event)
    assert (receipt.status, blocks) == (
        status,
        [AddressBlocked("email", EMAIL, reason)] if reason else [],
    )


def test_a_complaint_counts_even_without_our_tags():
    event = complaint(complainedRecipients=[{"emailAddress": EMAIL}])
    assert read(mail={"tags": {"id": ["?"]}}, **event) == [
        AddressBlocked("email", EMAIL, "complaint")
    ]


@pytest.mark.parametrize(
    ("kind", "final", "status"),
    [
        ("TEXT_SUCCESSFUL", False, DeliveryStatus.ACCEPTED),
        ("TEXT_SUCCESSFUL", True, DeliveryStatus.DELIVERED),
        ("TEXT_DELIVERED", True, DeliveryStatus.DELIVERED),
        ("TEXT_UNKNOWN", True, DeliveryStatus.ACCEPTED),
        ("TEXT_TTL_EXPIRED", True, DeliveryStatus.UNDELIVERED),
    ],
)
def test_what_each_sms_event_means(kind, final, status):
    events = read(eventType=kind, context=CONTEXT, isFinal=final)
    assert events == [Receipt("v.1:a", "c-1", status, f"aws-sms-{kind}")]


def test_every_text_event_in_botocores_model_is_known():
    model = botocore.session.get_session().get_service_model("pinpoint-sms-voice-v2")
    kinds = {kind for kind in model.shape_for("EventType").enum if kind.startswith("TEXT_")}
    assert {kind for kind in kinds if not read(eventType=kind, context=CONTEXT)} == {"TEXT_ALL"}


def test_an_inbound_text():
    assert read(**INBOUND) == [InboundText("m-1", PHONE, "Can't come")]


@pytest.mark.parametrize(
    "message",
    ["", "Topic validated.", "[]", "\ud800", '{"x":' * 10**5, '{"eventType": "Open", "mail": {}}'],
    ids=len,
)
def test_anything_else_is_nothing(message):
    assert read_event(message) == []


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


def damaged(value):
    """The value, with any of its parts perhaps replaced."""
    if isinstance(value, dict):
        whole = st.fixed_dictionaries({key: damaged(part) for key, part in value.items()})
    else:
        whole = st.tuples(*map(damaged, value)) if isinstance(value, list) else st.just(value)
    return st.integers(0, 9).flatmap(lambda roll: junk if roll == 9 else whole)


@given(
    damaged(bounce("Permanent", "General") | {"mail": MAIL})
    | damaged({"eventType": "TEXT_SENT", "context": CONTEXT, "isFinal": False})
    | damaged(INBOUND)
)
def test_a_damaged_event_never_raises(event):
    assert all(
        isinstance(f, Receipt | AddressBlocked | InboundText) for f in read_event(json.dumps(event))
    )
