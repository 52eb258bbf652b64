"""SES and AWS SMS."""

import re
from email.header import decode_header, make_header

import botocore.session
import pytest
from botocore.validate import ParamValidator

from duebell.domain.providers.provider import Content
from duebell.ports import NotReady
from tests.providers.rig import EMAIL, OURS, PHONE, TEXT
from tests.support.builders import NOW
from tests.support.server import Answer

OPERATIONS = {
    "ses": ("sesv2", "SendEmail"),
    "aws-sms": ("pinpoint-sms-voice-v2", "SendTextMessage"),
}


def sent(rig, name, provider=None, **changes):
    """The request's body, which must fit botocore's model."""
    rig.send(name, provider, **changes)
    service, operation = OPERATIONS[name]
    model = botocore.session.get_session().get_service_model(service).operation_model(operation)
    report = ParamValidator().validate(rig.json, model.input_shape)
    assert not report.has_errors(), report.generate_report()
    return rig.json


def test_an_email(rig):
    content = Content(TEXT, "Your visit", "<p>Hi</p>")
    request = sent(rig, "ses", content=content, unsubscribe_url="https://example.com/u?t=1")
    assert request["Destination"] == {"ToAddresses": [EMAIL]}
    assert request["Content"]["Simple"] == {
        "Subject": {"Data": "Your visit"},
        "Body": {
            "Text": {"Data": TEXT, "Charset": "UTF-8"},
            "Html": {"Data": "<p>Hi</p>", "Charset": "UTF-8"},
        },
        "Headers": [
            {"Name": "List-Unsubscribe", "Value": "<https://example.com/u?t=1>"},
            {"Name": "List-Unsubscribe-Post", "Value": "List-Unsubscribe=One-Click"},
        ],
    }


def test_a_plain_email_with_the_longest_id(rig):
    request = sent(rig, "ses", id=".:" * 64)
    message = request["Content"]["Simple"]
    assert (set(message), set(message["Body"])) == ({"Subject", "Body"}, {"Text"})
    assert all(re.fullmatch(r"[\w-]{1,256}", tag["Value"]) for tag in request["EmailTags"])


@pytest.mark.parametrize("subject", ["Révision à 14 h, " * 9, "=?utf-8?q?x?="])
def test_a_subject_reads_as_it_was_written(rig, subject):
    data = sent(rig, "ses", content=Content(TEXT, subject))["Content"]["Simple"]["Subject"]["Data"]
    assert re.fullmatch(r"[ -~]+", data)
    assert str(make_header(decode_header(data))) == subject


@pytest.mark.parametrize(
    ("written", "header"),
    [
        ("us@example.com", "us@example.com"),
        ("Oak Clinic <us@example.com>", "Oak Clinic <us@example.com>"),
        ("Lee, Ray <us@example.com>", '"Lee, Ray" <us@example.com>'),
        ("Clínica <us@example.com>", "=?utf-8?q?Cl=C3=ADnica?= <us@example.com>"),
    ],
)
def test_the_senders_name(rig, written, header):
    assert sent(rig, "ses", rig.provider("ses", from_=written))["FromEmailAddress"] == header


@pytest.mark.parametrize("written", [None, "Oak Clinic", "us@clínica.com", "a\nb <us@example.com>"])
def test_a_bad_sender_is_not_blamed_on_patients(rig, written):
    with pytest.raises(NotReady, match=r"^from-malformed$"):
        rig.provider("ses", from_=written).prepare()


@pytest.mark.parametrize(
    ("status", "error", "text", "outcome"),
    [
        (429, "TooManyRequestsException", "", "throttled"),
        (400, "ThrottlingException", "", "throttled"),
        (400, "LimitExceededException", "", "throttled"),
        (429, "TooManyRequestsException", "Daily message quota exceeded", "account-problem"),
        (400, "AccountSuspendedException", "", "account-problem"),
        (400, "SendingPausedException", "", "account-problem"),
        (400, "MailFromDomainNotVerifiedException", "", "account-problem"),
        (404, "NotFoundException", "", "account-problem"),
        (400, "MessageRejected", "This is not verified", "account-problem"),
        (400, "BadRequestException", "Illegal address", "bad-address"),
        (400, "BadRequestException", "Invalid email address", "bad-address"),
        (400, "BadRequestException", "", "rejected"),
        (400, "MessageRejected", "", "rejected"),
        (500, "InternalFailure", "", "unknown"),
        (503, "ServiceUnavailable", "", "unavailable"),
    ],
)
def test_what_each_ses_error_means(rig, status, error, text, outcome):
    answer = Answer(status, {"x-amzn-ErrorType": error}, {"message": f"{text}: {EMAIL}"})
    result = rig.result_of("ses", answer)
    assert (result.outcome, result.code) == (outcome, f"ses-{error}")


@pytest.mark.parametrize(("left_s", "ttl_s"), [(-5, 5), (90.9, 90), (10**6, 259_200)])
def test_a_text_with_its_deadline_clamped(rig, left_s, ttl_s):
    assert sent(rig, "aws-sms", deliver_by=NOW + left_s) == {
        "DestinationPhoneNumber": PHONE,
        "OriginationIdentity": OURS,
        "MessageBody": TEXT,
        "MessageType": "TRANSACTIONAL",
        "ConfigurationSetName": "duebell-x",
        "TimeToLive": ttl_s,
        "Context": {"id": "v.1:a", "claim": "c-1"},
    }


@pytest.mark.parametrize(
    ("error", "reason", "field", "outcome"),
    [
        ("ThrottlingException", None, None, "throttled"),
        ("ConflictException", "DESTINATION_PHONE_NUMBER_OPTED_OUT", None, "opted-out"),
        ("ConflictException", "DESTINATION_PHONE_NUMBER_NOT_VERIFIED", None, "account-problem"),
        ("ConflictException", "RESOURCE_NOT_ACTIVE", None, "account-problem"),
        ("ConflictException", "NO_ORIGINATION_IDENTITIES_FOUND", None, "account-problem"),
        ("ConflictException", "MESSAGE_TYPE_MISMATCH", None, "account-problem"),
        ("ConflictException", "REGISTRATION_NOT_COMPLETE", None, "account-problem"),
        ("ValidationException", "COUNTRY_NOT_ENABLED", "DestinationPhoneNumber", "rejected"),
        ("ValidationException", "COUNTRY_CODE_MISMATCH", "DestinationPhoneNumber", "rejected"),
        ("ServiceQuotaExceededException", None, None, "account-problem"),
        ("ResourceNotFoundException", None, None, "account-problem"),
        ("AccessDeniedException", None, None, "account-problem"),
        ("InvalidSignatureException", None, None, "account-problem"),
        ("UnrecognizedClientException", None, None, "account-problem"),
        ("ValidationException", "INVALID_PARAMETER", "DestinationPhoneNumber", "bad-address"),
        ("ValidationException", "INVALID_PARAMETER", "messageBody", "rejected"),
    ],
)
def test_what_each_sms_error_means(rig, error, reason, field, outcome):
    body = {"__type": error, "Message": PHONE, "Reason": reason}
    body["Fields"] = field and [{"Name": field, "Message": PHONE}]
    result = rig.result_of("aws-sms", Answer(400, body=body))
    assert (result.outcome, result.code) == (outcome, f"aws-sms-{reason or error}")


@pytest.mark.parametrize("name", OPERATIONS)
def test_without_credentials_nothing_is_sent(rig, name, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert (rig.send(name).outcome, rig.server.requests) == ("account-problem", [])


def test_the_senders_address_keeps_its_case(rig):
    provider = rig.provider("ses", from_="Us@Example.com")
    assert sent(rig, "ses", provider)["FromEmailAddress"] == "Us@Example.com"
