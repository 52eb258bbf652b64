"""botocore's Stubber holds each request and reply to the service's model."""

import re

import boto3
import pytest
from botocore.stub import Stubber

from duebell.config_file.loading import load_config
from duebell_tools.doctor_concurrency import check_concurrency
from tests.support.docs import ROOT

PUSH = '[channels.push]\nprovider = "sandbox"\nconcurrency = 4\n'
STARTER = (ROOT / "duebell.toml").read_text() + PUSH  # three channels, with four senders each
FAST = STARTER.replace("concurrency = 4", "concurrency = 30")
UNRESERVED = "reserve_concurrency = false\n"


@pytest.fixture
def check(tmp_path):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    client = boto3.client("lambda", "us-east-1", endpoint_url="http://127.0.0.1:1", **keys)

    def check(toml, unreserved, **held):
        """`held` is what each deployed sender has reserved, if anything."""
        (tmp_path / "duebell.toml").write_text(toml)
        config = load_config(tmp_path / "duebell.toml")
        limits = {"ConcurrentExecutions": 1000, "UnreservedConcurrentExecutions": unreserved}
        with Stubber(client) as aws:
            aws.add_response("get_account_settings", {"AccountLimit": limits})
            for name in config.channels:
                if name in held:
                    reply = {"ReservedConcurrentExecutions": held[name]} if held[name] else {}
                    asked = {"FunctionName": f"duebell-clinic-send-{name}"}
                    aws.add_response("get_function_concurrency", reply, asked)
                else:
                    aws.add_client_error("get_function_concurrency", "ResourceNotFoundException")
            [result] = check_concurrency(client, config)
        return result

    return check


def following(advice, toml):
    """Types in what it says, where it says."""
    for setting in re.findall(r"`([^`]+)` at the top", advice):
        toml = f"{setting}\n{toml}"
    for setting, table in re.findall(r"`([^`]+)` under (\[\S+\])", advice):
        before, after = toml.split(f"{table}\n")
        toml = f"{before}{table}\n" + re.sub(r"(?m)^concurrency = \d+", setting, after, count=1)
    return toml


@pytest.mark.parametrize(
    ("toml", "quota", "verdict"),
    [
        (STARTER, 10, "note"),
        (STARTER, 50, "ok"),
        (STARTER, 111, "ok"),
        (FAST, 10, "note"),
        (FAST, 50, "ok"),
        (UNRESERVED + STARTER, 10, "note"),
        (UNRESERVED + FAST, 50, "ok"),
    ],
    ids=lambda value: value if len(str(value)) < 5 else "",
)
def test_whoever_follows_the_advice_passes(check, toml, quota, verdict):
    first, advice = check(toml, quota)
    assert (first, check(following(advice, toml), quota)[0]) == ("failed", verdict)


def test_the_advice_slows_no_channel_without_need(check):
    assert re.findall("`(.+?)`", check(STARTER, 50)[1]) == ["reserve_concurrency = false"]
    assert sum(map(int, re.findall(r"`concurrency = (\d+)`", check(FAST, 50)[1]))) == 40


def test_where_no_setting_fits_it_offers_none(check):
    verdict, advice = check(STARTER, 9)
    assert (verdict, "`" in advice, "Service Quotas" in advice) == ("failed", False, True)


@pytest.mark.parametrize(
    ("unreserved", "held", "verdict"),
    [
        (112, {}, "ok"),
        (111, {}, "failed"),  # others have reserved the rest of the 1,000
        (111, {"email": 0, "sms": 0, "push": 0}, "failed"),
        (100, {"email": 4, "sms": 4, "push": 4}, "ok"),
        (104, {"email": 4, "sms": 4}, "ok"),
        (100, {"email": 6, "sms": 4, "push": 2}, "failed"),
    ],
)
def test_only_what_is_still_to_be_reserved_must_be_free(check, unreserved, held, verdict):
    assert check(STARTER, unreserved, **held)[0] == verdict


def test_a_stack_that_stops_reserving_gets_its_share_back(check):
    wide = UNRESERVED + STARTER.replace("concurrency = 4", "concurrency = 40")
    assert check(wide, 100, email=40, sms=40, push=40)[0] == "ok"
    assert check(wide, 100)[0] == "failed"
