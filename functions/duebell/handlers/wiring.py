"""Builds the World from the bundle and the environment, once per cold start."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import boto3
import msgspec
from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.clients import QUICK, TABLE
from duebell.aws.keyring import keyed_digest
from duebell.aws.queue import SqsQueue
from duebell.aws.runtime import LambdaRuntime
from duebell.aws.secret import ManagedSecret
from duebell.aws.store import DynamoStore
from duebell.aws.waker import LambdaWaker
from duebell.config import BUNDLED_AS, CHANNELS, Config
from duebell.domain.metrics import NAMESPACE, Metric
from duebell.ports import Queue, World

logger = Logger(service="duebell")


@cache
def world() -> World:
    bundled = Path(os.environ["LAMBDA_TASK_ROOT"], BUNDLED_AS).read_bytes()
    config, runtime = msgspec.json.decode(bundled, type=Config), LambdaRuntime(logger)
    sqs = boto3.client("sqs", config=QUICK)

    def queues(prefix: str) -> dict[str, Queue]:
        urls = {channel: os.environ.get(f"{prefix}_{channel.upper()}") for channel in CHANNELS}
        return {channel: SqsQueue(sqs, url) for channel, url in urls.items() if url}

    store = DynamoStore(boto3.client("dynamodb", config=TABLE), os.environ["DUEBELL_TABLE"])
    hash_key = ManagedSecret(os.environ.get("DUEBELL_HASH_KEY", ""))  # fetched when first used
    wake = LambdaWaker(config, runtime)
    return World(
        config,
        store,
        queues("DUEBELL_QUEUE"),
        queues("DUEBELL_DLQ"),
        wake,
        runtime,
        digest=lambda kind, value: keyed_digest(hash_key.read(), kind, value),
        hooks_url=os.environ.get("DUEBELL_HOOKS_URL", ""),
    )


def ends_at(context: LambdaContext) -> float:
    return world().runtime.now() + context.get_remaining_time_in_millis() / 1000


def emit(channel: str | None, values: Mapping[Metric, float]) -> None:
    metrics = EphemeralMetrics(namespace=NAMESPACE, service=world().config.stack_name)
    if channel:
        metrics.add_dimension("channel", channel)
    for metric, value in values.items():
        unit = MetricUnit.Seconds if metric.endswith("Seconds") else MetricUnit.Count
        metrics.add_metric(metric, unit, value)
    metrics.flush_metrics()
