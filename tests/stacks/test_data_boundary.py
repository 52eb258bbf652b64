import pytest

from duebell.domain.channels import CHANNELS
from duebell_stacks.log_groups import PERIODS
from tests.stacks.synthesized import listed, target

KEY_OF = {
    "DynamoDB::Table": lambda p: p["SSESpecification"]["KMSMasterKeyId"],
    "SQS::Queue": lambda p: p["KmsMasterKeyId"],
    "SNS::Topic": lambda p: p["KmsMasterKeyId"],
    "Logs::LogGroup": lambda p: p["KmsKeyId"],
    "SecretsManager::Secret": lambda p: p["KmsKeyId"],
    "S3::Bucket": lambda p: p["BucketEncryption"]["ServerSideEncryptionConfiguration"][0][
        "ServerSideEncryptionByDefault"
    ]["KMSMasterKeyID"],
}


def test_it_lints_with_every_option_on(everything):
    everything.check_lint()


@pytest.mark.parametrize("kind", KEY_OF)
def test_the_one_key_encrypts_whatever_stores(everything, kind):
    keys = {target(KEY_OF[kind](each)) for each in everything.all(kind).values()}
    assert keys == set(everything.all("KMS::Key"))


@pytest.mark.parametrize("kind", ["SQS::Queue", "SNS::Topic", "S3::Bucket"])
def test_plain_http_is_refused(everything, kind):
    guarded = {
        target(listed(statement["Resource"])[0])
        for policy in everything.all(f"{kind}Policy").values()
        for statement in policy["PolicyDocument"]["Statement"]
        if statement["Effect"] == "Deny"
        and statement.get("Condition") == {"Bool": {"aws:SecureTransport": "false"}}
    }
    assert guarded == set(everything.all(kind))


def test_retention_is_as_configured(everything):
    assert {g["RetentionInDays"] for g in everything.all("Logs::LogGroup").values()} == {1096}
    assert (PERIODS[400].name, PERIODS[3653].name) == ("THIRTEEN_MONTHS", "TEN_YEARS")
    recovery = everything.one("DynamoDB::Table")["PointInTimeRecoverySpecification"]
    assert recovery["RecoveryPeriodInDays"] == 7
    queue = everything.follow(everything.source("sms")["EventSourceArn"])
    dlq = everything.follow(queue["RedrivePolicy"]["deadLetterTargetArn"])
    assert queue["MessageRetentionPeriod"] < dlq["MessageRetentionPeriod"] == 86400


def test_only_functions_that_call_a_provider_or_the_clinic_join_the_vpc(everything):
    functions = everything.all("Lambda::Function").values()
    joined = {f["FunctionName"]: f["VpcConfig"] for f in functions if "VpcConfig" in f}
    ids = {"SubnetIds": ["subnet-0a1b2c3d"], "SecurityGroupIds": ["sg-0a1b2c3d"]}
    jobs = ["fetch-replies", "post", *(f"send-{channel}" for channel in CHANNELS)]
    assert joined == {f"duebell-test-{job}": ids for job in jobs}
