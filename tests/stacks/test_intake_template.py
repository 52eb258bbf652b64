"""The API, the FHIR webhook and the drop bucket, in the template."""

import json
from itertools import permutations

import pytest

from duebell.config.model import ChannelConfig, Config, FhirConfig, ImportConfig
from tests.stacks.synthesized import Synthesized, target

CONFIG = Config(
    name="test",
    region="eu-west-1",
    channels={"sms": ChannelConfig(provider="sandbox")},
    import_=ImportConfig(expect_every="8d2h"),
    fhir=FhirConfig(secret="duebell/fhir"),
)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    return Synthesized(CONFIG, tmp_path_factory.mktemp("stack"))


def function_of(stack, route):
    integration = stack.follow(route["Target"]["Fn::Join"][1][-1])
    return stack.follow(integration["IntegrationUri"])


def rights(stack, job, service):
    """Each action, with the end of its resource's ARN where that is spelt out."""
    return {
        (action.partition(":")[2], arn["Fn::Join"][1][-1] if "Fn::Join" in arn else "")
        for action, arn in stack.grants(job)
        if action.startswith(f"{service}:")
    }


def test_cfn_lint_and_cdk_find_nothing(stack):
    stack.check_lint()
    assert "Custom::" not in json.dumps(stack.template)


def test_every_route_of_the_api_is_signed_and_throttled(stack):
    routes = stack.routes("api")
    assert "$default" in routes
    assert {route["AuthorizationType"] for route in routes.values()} == {"AWS_IAM"}
    assert stack.stage("api")["DefaultRouteSettings"]["ThrottlingRateLimit"] == 50


def test_only_a_route_that_acts_reaches_a_function_that_can_write(stack):
    for key, route in stack.routes("api").items():
        acts = key.startswith(("PUT ", "PATCH ", "POST ", "DELETE "))
        assert function_of(stack, route) == stack.function("api-act" if acts else "api-read")
    reads = {("GetItem", ""), ("BatchGetItem", ""), ("Scan", "")}
    reads |= {("Query", f"/index/{index}") for index in ("owner", "work", "calendar")}
    assert rights(stack, "api-read", "dynamodb") == reads
    assert not rights(stack, "api-read", "lambda")


def test_fhir_alone_opens_only_its_own_routes_with_few_rights(stack):
    for key, route in stack.routes("hooks").items():
        assert " /hooks/fhir" in key
        assert function_of(stack, route) == stack.function("fhir")
    assert "hooks" not in stack.jobs_with("DUEBELL_TABLE")
    assert {a for a, _ in rights(stack, "fhir", "dynamodb")} == {
        "GetItem",
        "BatchGetItem",
        "PutItem",
        "PartiQLUpdate",
        "Query",
    }
    secrets = {arn for _, arn in rights(stack, "fhir", "secretsmanager")}
    assert secrets == {"", ":secret:duebell/fhir-??????"}


def test_the_bucket_is_private_encrypted_and_tls_only(stack):
    bucket = stack.one("S3::Bucket")
    [encryption] = bucket["BucketEncryption"]["ServerSideEncryptionConfiguration"]
    assert target(encryption["ServerSideEncryptionByDefault"]["KMSMasterKeyID"]) in stack.all(
        "KMS::Key"
    )
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    rule, _ = stack.one("S3::BucketPolicy")["PolicyDocument"]["Statement"]
    assert (rule["Effect"], rule["Condition"]) == (
        "Deny",
        {"Bool": {"aws:SecureTransport": "false"}},
    )


def test_everything_expires_and_a_report_outlasts_its_file(stack):
    rules = stack.one("S3::Bucket")["LifecycleConfiguration"]["Rules"]
    days = {rule["Prefix"]: rule["ExpirationInDays"] for rule in rules}
    assert days["reports/"] > 2 * days["in/"]
    for rule in rules:
        assert rule["NoncurrentVersionExpiration"] == {"NoncurrentDays": 1}
        assert rule["AbortIncompleteMultipartUpload"] == {"DaysAfterInitiation": 1}
    _, refusal = stack.one("S3::BucketPolicy")["PolicyDocument"]["Statement"]
    assert (refusal["Effect"], refusal["Action"]) == ("Deny", "s3:PutObject")
    writable = {arn["Fn::Join"][1][-1] for arn in refusal["NotResource"]}
    assert writable == {f"/{folder}*" for folder in days}


def test_no_two_lifecycle_rules_overlap(stack):
    rules = stack.one("S3::Bucket")["LifecycleConfiguration"]["Rules"]
    prefixes = [rule.get("Prefix", "") for rule in rules]
    assert [(a, b) for a, b in permutations(prefixes, 2) if a.startswith(b)] == []


def test_the_drop_function_cannot_feed_itself_and_is_told_no_name(stack):
    assert rights(stack, "drop", "s3") == {
        *(("ListBucket", ""), ("ListBucketVersions", ""), ("GetObjectVersion", "/in/*")),
        *(("GetObject", "/progress/*"), ("PutObject", "/progress/*"), ("PutObject", "/reports/*")),
    }
    rule = stack.one("Events::Rule")
    assert rule["EventPattern"]["detail"]["object"] == {"key": [{"prefix": "in/"}]}
    assert [each["Input"] for each in rule["Targets"]] == ["{}"]


def test_a_long_silence_needs_no_long_look_back(stack):
    alarm = stack.one("CloudWatch::Alarm", AlarmName="duebell-test-urgent-import-silent")
    assert (alarm["Threshold"], alarm["TreatMissingData"]) == (8 * 86400 + 7200, "breaching")
    assert alarm["Period"] * alarm["EvaluationPeriods"] <= 3600
