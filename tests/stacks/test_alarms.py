"""The alarms on AWS's own metrics: what fails, or is throttled, around duebell's code."""

import json
from pathlib import Path

import pytest

from duebell.config_file.loading import load_config
from duebell.domain.channels import CHANNELS
from duebell_tools.simulator.bill import alarm_count
from tests.stacks.synthesized import Synthesized, target

SENDERS = [f"send-{channel}" for channel in CHANNELS]


def alarm(stack, name):
    return next(each for each in stack.alarms() if each["AlarmName"] == f"duebell-test-{name}")


def watching(stack, namespace, metric, rings_at=("Sum", 1)):
    """By each alarm's name, the resource that it watches."""
    found = {}
    for each in stack.alarms():
        if (each["Namespace"], each["MetricName"]) == (namespace, metric):
            assert (each["Statistic"], each["Threshold"], each["Period"]) == (*rings_at, 300)
            [dimension] = each["Dimensions"]
            name = each["AlarmName"].removeprefix("duebell-test-")
            found[name] = stack.follow(dimension["Value"])
    return found


def named(stack, pattern, *jobs):
    return {pattern.format(job): stack.function(job) for job in jobs}


def test_throttled_senders_and_a_full_shared_pool_ring(everything):
    expected = named(everything, "can-wait-{}-concurrency", "scheduler", *SENDERS)
    assert watching(everything, "AWS/Lambda", "Throttles") == expected


def test_an_asynchronous_function_rings_when_lambda_gives_an_event_up(everything):
    ticks = named(
        everything, "can-wait-{}-errors", "scheduler", "redrive", "upkeep", "fetch-replies"
    )
    intake = named(everything, "urgent-{}-errors", "drop", "events")
    assert watching(everything, "AWS/Lambda", "AsyncEventsDropped") == ticks | intake


def test_each_api_rings_on_a_5xx_and_names_the_logs_behind_it(everything):
    apis = watching(everything, "AWS/ApiGateway", "5xx")
    assert {name: api["Name"] for name, api in apis.items()} == {
        "urgent-api-errors": "duebell-test-api",
        "urgent-hooks-errors": "duebell-test-hooks",
        "can-wait-staff-errors": "duebell-test-staff",
    }
    for api, jobs in (("api", ("api-read", "api-act")), ("hooks", ("hooks", "fhir", "hl7"))):
        description = alarm(everything, f"urgent-{api}-errors")["AlarmDescription"]
        assert all(f"/aws/lambda/duebell-test-{job}" in description for job in jobs)


def test_only_the_functions_that_people_read_with_go_unwatched(everything):
    crashes = watching(everything, "AWS/Lambda", "Errors")
    senders = named(everything, "can-wait-{}-errors", *SENDERS)
    poster = named(everything, "can-wait-{}-errors", "post")
    assert crashes == senders | poster | named(everything, "urgent-{}-errors", "act", "desk-act")
    integrations = everything.all("ApiGatewayV2::Integration").values()
    watched = [
        *crashes.values(),
        *watching(everything, "AWS/Lambda", "AsyncEventsDropped").values(),
        *watching(everything, "AWS/Lambda", "IteratorAge", ("Maximum", 15 * 60_000)).values(),
        *(everything.follow(each["IntegrationUri"]) for each in integrations),
    ]
    jobs = everything.jobs_with("DUEBELL_TABLE")
    assert {job for job in jobs if everything.function(job) not in watched} == {"read", "desk"}


def test_the_hooks_429s_are_counted_from_their_access_log(everything):
    counter, log = (
        everything.one("Logs::MetricFilter"),
        everything.stage("hooks")["AccessLogSettings"],
    )
    assert target(counter["LogGroupName"]) == target(log["DestinationArn"])
    assert json.loads(log["Format"])["status"] == "$context.status"
    assert counter["FilterPattern"] == '{ $.status = "429" }'
    ringing = alarm(everything, "can-wait-hooks-throttled")
    assert (ringing["Namespace"], ringing["Statistic"]) == ("duebell/duebell-test", "Sum")
    metric = {"MetricNamespace": ringing["Namespace"], "MetricName": ringing["MetricName"]}
    assert counter["MetricTransformations"] == [metric | {"MetricValue": "1"}]


def test_an_event_that_sns_cannot_deliver_rings(everything):
    ringing = alarm(everything, "urgent-events-failed")
    assert (ringing["Namespace"], ringing["MetricName"]) == (
        "AWS/SNS",
        "NumberOfNotificationsFailed",
    )
    [dimension] = ringing["Dimensions"]
    topic = everything.template["Outputs"]["EventsTopic"]["Value"]
    assert dimension["Value"] == {"Fn::GetAtt": [target(topic), "TopicName"]}


@pytest.mark.parametrize("path", ["duebell.toml", "benchmarks/group.toml"])
def test_the_bill_counts_the_alarms_that_are_deployed(everything, tmp_path, path):
    other = Synthesized(load_config(Path(__file__).parents[2] / path), tmp_path)
    for stack in (everything, other):
        assert alarm_count(stack.config) == len(stack.all("CloudWatch::Alarm"))


def test_a_publisher_that_is_never_run_rings_and_a_quiet_night_does_not(everything):
    runs = watching(everything, "AWS/Lambda", "Invocations")
    assert runs == {"urgent-publish-silent": everything.function("publish")}
    silent = alarm(everything, "urgent-publish-silent")
    assert (silent["ComparisonOperator"], silent["EvaluationPeriods"]) == ("LessThanThreshold", 3)
    mappings = everything.all("Lambda::EventSourceMapping").values()
    assert any("turn/admit/email" in json.dumps(each.get("FilterCriteria")) for each in mappings)


def test_only_alarms_on_a_level_leave_gaps_for_cloudwatch_to_look_past(everything):
    alarms = everything.all("CloudWatch::Alarm").values()
    assert {each["MetricName"] for each in alarms if "Metrics" not in each} == {
        *("BacklogAgeSeconds", "DeadAgeSeconds", "TroubleSeconds", "Unknown", "OverdueReplies"),
        *("ExportAgeSeconds", "FeedSilenceSeconds", "ApproximateNumberOfMessagesVisible"),
    }
    assert {each["Metrics"][0]["Expression"] for each in alarms if "Metrics" in each} == {
        "FILL(m, 0)"
    }
