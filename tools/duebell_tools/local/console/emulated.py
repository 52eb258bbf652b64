"""What the page asks of the emulator."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from duebell_tools.local.clients import client_of


class Emulated:
    def __init__(self, endpoint_url: str, region: str) -> None:
        client = partial(client_of, endpoint_url=endpoint_url, region=region)
        self._cloudwatch, self._lambda = client("cloudwatch"), client("lambda")
        self._logs, self._sqs = client("logs"), client("sqs")

    def widgets(self, dashboard: str) -> list[dict[str, Any]]:
        body = self._cloudwatch.get_dashboard(DashboardName=dashboard)["DashboardBody"]
        return list(json.loads(body)["widgets"])

    def invoke(self, function: str, event: object) -> object:
        reply = self._lambda.invoke(FunctionName=function, Payload=json.dumps(event))
        return json.load(reply["Payload"])

    def metric_lines(self, function: str, since: float) -> Iterator[dict[str, Any]]:
        """The log lines from which CloudWatch would make metrics."""
        pages = self._logs.get_paginator("filter_log_events").paginate(
            logGroupName=f"/aws/lambda/{function}", startTime=int(since * 1000)
        )
        for message in pages.search("events[].message"):
            yield from (json.loads(ln) for ln in message.splitlines() if ln.startswith('{"_aws"'))

    def depth(self, queue: str) -> int:
        url = self._sqs.get_queue_url(QueueName=queue)["QueueUrl"]
        reply = self._sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])
        return int(reply["Attributes"]["ApproximateNumberOfMessages"])
