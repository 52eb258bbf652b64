"""What a real process provides: a clock, threads, logs, metrics, and waking another function."""

import json
import random
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING

import boto3
from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from botocore.exceptions import BotoCoreError, ClientError

from duebell.aws.clients import QUICK, THREADS
from duebell.config.model import Config
from duebell.domain.metrics import NAMESPACE, Metric
from duebell.ports import Runtime, T, U


class LambdaRuntime:
    def __init__(self, logger: Logger, service: str) -> None:
        self._logger, self._service = logger, service

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(0.0, seconds))

    def random(self) -> float:
        return random.random()

    def token(self) -> str:
        return secrets.token_urlsafe(9)

    def gather(self, work: Callable[[T], U], items: Iterable[T]) -> list[U]:
        if len(items := list(items)) < 2:  # a thread would only cost CPU
            return list(map(work, items))
        with ThreadPoolExecutor(THREADS) as pool:
            futures = [pool.submit(work, item) for item in items]
        return [future.result() for future in futures]

    def log(self, event: str, **references: object) -> None:
        # Under one key, because logging reserves names such as "message" and "name".
        self._logger.info(event, extra={"about": references}, stacklevel=3)

    def emit(self, channel: str | None, values: Mapping[Metric, float]) -> None:
        metrics = EphemeralMetrics(namespace=NAMESPACE, service=self._service)
        if channel:
            metrics.add_dimension("channel", channel)
        for metric, value in values.items():
            unit = MetricUnit.Seconds if metric.endswith("Seconds") else MetricUnit.Count
            metrics.add_metric(metric, unit, value)
        # `flush_metrics` prints the line and its end apart, and another thread can come between.
        record = json.dumps(metrics.serialize_metric_set(), separators=(",", ":"))
        sys.stdout.write(f"{record}\n")


if TYPE_CHECKING:
    from types_boto3_lambda import LambdaClient


class LambdaWaker:
    def __init__(self, config: Config, runtime: Runtime) -> None:
        self._config, self._runtime = config, runtime
        self._lock = Lock()  # or every thread would build a client

    def __call__(self, job: str, channel: str) -> None:
        try:
            with self._lock:
                client = self._client
            client.invoke(
                FunctionName=self._config.function_name(job),
                InvocationType="Event",
                Payload=json.dumps({"channel": channel}),
            )
        except (BotoCoreError, ClientError) as error:  # the schedule comes within a minute anyway
            self._runtime.log("wake-failed", job=job, error=str(error))

    @cached_property
    def _client(self) -> "LambdaClient":
        # A session of its own: the default one is not safe to use from several threads.
        return boto3.Session().client("lambda", config=QUICK)
