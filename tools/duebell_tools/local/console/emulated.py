"""What the page asks of the emulator."""

import json
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from botocore.config import Config as BotoConfig
from botocore.session import Session

from duebell_tools.local.environment import KEY

# This process has the user's own environment, whose profile, files and proxy must play no part.
_NO_PROFILE = {
    "defaults_mode": (None, None, "legacy", None),
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}
_DIRECT = BotoConfig(
    proxies={},
    use_dualstack_endpoint=False,
    use_fips_endpoint=False,
    retries={"total_max_attempts": 1},
)


class Emulated:
    def __init__(self, endpoint_url: str, region: str) -> None:
        session = Session(_NO_PROFILE)
        session.set_credentials(KEY, KEY)
        client: Any = partial(
            session.create_client, region_name=region, endpoint_url=endpoint_url, config=_DIRECT
        )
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
