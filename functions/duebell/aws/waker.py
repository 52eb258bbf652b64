"""The Waker, by asynchronous Lambda invocation."""

import json
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from duebell.aws.clients import QUICK
from duebell.config import Config
from duebell.ports import Runtime

if TYPE_CHECKING:
    from types_boto3_lambda import LambdaClient


class LambdaWaker:
    def __init__(self, config: Config, runtime: Runtime) -> None:
        self._config, self._runtime = config, runtime
        self._lock = Lock()  # or every thread would build a client

    def scheduler(self, channel: str) -> None:
        self._wake("scheduler", channel)

    def redrive(self, channel: str) -> None:
        self._wake("redrive", channel)

    def _wake(self, job: str, channel: str) -> None:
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
