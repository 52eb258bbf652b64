import json
from types import SimpleNamespace

from aws_lambda_powertools import Logger

from duebell.aws.runtime import LambdaRuntime
from duebell.domain.metrics import Metric


def test_each_metric_record_is_one_write_so_that_no_thread_can_come_between(monkeypatch):
    writes, runtime = [], LambdaRuntime(Logger(service="test"), "duebell-test")
    monkeypatch.setattr("sys.stdout", SimpleNamespace(write=writes.append))
    runtime.gather(
        lambda channel: runtime.emit(channel, {Metric.SENT: 2}), ["sms", "email", "push"]
    )
    assert [each.count("\n") == 1 and each.endswith("\n") for each in writes] == [True] * 3
    records = sorted(map(json.loads, writes), key=lambda each: each["channel"])
    assert [(each["channel"], each["service"], each["Sent"]) for each in records] == [
        (channel, "duebell-test", [2]) for channel in ("email", "push", "sms")
    ]
