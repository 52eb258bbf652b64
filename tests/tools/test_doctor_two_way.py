"""botocore's Stubber holds each request and reply to the service's model."""

import re
import shlex

import boto3
import pytest
from botocore import xform_name
from botocore.exceptions import ClientError
from botocore.stub import Stubber

from duebell_tools.doctor_two_way import check_two_way

ARN = "arn:aws:sms-voice:us-east-1:111122223333:"
TOPIC = "arn:aws:sns:us-east-1:111122223333:events"
PHONE, PHONE_ARN, POOL_ARN = "+12025550100", f"{ARN}phone-number/phone-1", f"{ARN}pool/pool-1"
OFF = {"TwoWayEnabled": False}
SHARED = {
    "Status": "ACTIVE",
    "MessageType": "TRANSACTIONAL",
    "TwoWayEnabled": True,
    "TwoWayChannelArn": TOPIC,
    "SelfManagedOptOutsEnabled": False,
    "OptOutListName": "Default",
    "DeletionProtectionEnabled": False,
    "CreatedTimestamp": 0,
}
NUMBER = SHARED | {
    "PhoneNumberArn": PHONE_ARN,
    "PhoneNumberId": "phone-1",
    "PhoneNumber": PHONE,
    "IsoCountryCode": "US",
    "NumberCapabilities": ["SMS"],
    "NumberType": "TEN_DLC",
    "MonthlyLeasingPrice": "1.00",
}
POOL = SHARED | {"PoolArn": POOL_ARN, "PoolId": "pool-1", "SharedRoutesEnabled": False}


@pytest.fixture
def aws():
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    client = boto3.client(
        "pinpoint-sms-voice-v2", "us-east-1", endpoint_url="http://127.0.0.1:1", **keys
    )
    with Stubber(client) as stubber:
        yield stubber
        stubber.assert_no_pending_responses()


def pages(aws, key, items, **request):
    """One item on each."""
    for n, item in enumerate(items):
        more = {"NextToken": str(n + 1)} if items[n + 1 :] else {}
        asked = request | ({"NextToken": str(n)} if n else {})
        aws.add_response(f"describe_{xform_name(key)}", {key: [item]} | more, asked)


def keywords(aws, id, start="OPT_IN"):
    words = {"STOP": "OPT_OUT"} | ({"START": start} if start else {})
    items = [{"Keyword": k, "KeywordAction": v, "KeywordMessage": "OK"} for k, v in words.items()]
    pages(aws, "Keywords", items, OriginationIdentity=id)


def verdicts(aws, origin, topic=TOPIC):
    return [verdict for verdict, _ in check_two_way(aws.client, origin, topic)]


def commands(aws, origin):
    details = [detail for _, detail in check_two_way(aws.client, origin, TOPIC)]
    return [re.search("`aws pinpoint-sms-voice-v2 (.*)`", each)[1] for each in details]


def test_a_number_and_its_keyword_are_found_on_later_pages(aws):
    pages(aws, "PhoneNumbers", [NUMBER | OFF | {"PhoneNumber": "+12025550199"}, NUMBER])
    keywords(aws, "phone-1")
    assert verdicts(aws, PHONE) == ["ok", "ok"]


@pytest.mark.parametrize(
    ("origin", "pool", "kind", "id"),
    [
        (PHONE, {}, "phone-number", "phone-1"),
        ("phone-1", {}, "phone-number", "phone-1"),
        (PHONE_ARN, {}, "phone-number", PHONE_ARN),
        (PHONE, {"PoolId": "pool-1"}, "pool", "pool-1"),
        ("pool-1", {"PoolId": "pool-1"}, "pool", "pool-1"),
        (POOL_ARN, {}, "pool", POOL_ARN),
    ],
)
def test_each_fault_comes_with_its_command(aws, origin, pool, kind, id):
    if "pool" in origin:
        pages(aws, "Pools", [POOL | OFF], PoolIds=[origin])
    by_id = {"PhoneNumberIds": [origin]} if "phone" in origin else {}
    pages(aws, "PhoneNumbers", [NUMBER | OFF | pool], **by_id)
    keywords(aws, id, start=None)
    found = commands(aws, origin)
    assert found == [
        f"update-{kind} --{kind}-id {id} --two-way-enabled --two-way-channel-arn {TOPIC}"
        " --region us-east-1",
        f"put-keyword --origination-identity {id} --keyword START --keyword-action OPT_IN"
        " --keyword-message 'You will get our reminders again. Reply STOP to opt out.'"
        " --region us-east-1",
    ]
    for call, *words in map(shlex.split, found):
        model = aws.client.meta.service_model.operation_model(call.title().replace("-", ""))
        options = {word[2:].title().replace("-", "") for word in words if word.startswith("--")}
        shape = model.input_shape
        assert set(shape.required_members) <= options - {"Region"} <= set(shape.members)


def test_another_topic_or_another_action_will_not_do(aws):
    pages(aws, "PhoneNumbers", [NUMBER | {"TwoWayChannelArn": f"{TOPIC}-old"}])
    keywords(aws, "phone-1", start="AUTOMATIC_RESPONSE")
    assert verdicts(aws, PHONE) == ["failed", "failed"]


@pytest.mark.parametrize("origin", [PHONE, "pool-1"])
def test_toll_free_numbers_need_no_keyword(aws, origin):
    pages(aws, "Pools", [POOL] * (origin != PHONE), PoolIds=[origin])
    pages(aws, "PhoneNumbers", [NUMBER | {"NumberType": "TOLL_FREE", "PoolId": "pool-1"}])
    assert verdicts(aws, origin) == ["ok", "ok"]


def test_the_keyword_is_checked_before_there_is_a_stack(aws):
    pages(aws, "PhoneNumbers", [NUMBER])
    keywords(aws, "phone-1")
    assert verdicts(aws, PHONE, topic=None) == ["could not check", "ok"]


@pytest.mark.parametrize("origin", ["MAPLE", f"{ARN}sender-id/MAPLE/GB"])
def test_a_sender_id_cannot_receive(aws, origin):
    ((verdict, detail),) = check_two_way(aws.client, origin, TOPIC)
    assert (verdict, "cannot receive" in detail) == ("note", True)


def test_a_sender_that_is_not_there_fails_and_a_missing_right_is_passed_on(aws):
    pages(aws, "PhoneNumbers", [NUMBER])
    aws.add_client_error("describe_pools", "ResourceNotFoundException")
    aws.add_client_error("describe_pools", "AccessDeniedException")
    assert verdicts(aws, "+12025550199") == verdicts(aws, "pool-2") == ["failed"]
    with pytest.raises(ClientError):
        verdicts(aws, "pool-2")
