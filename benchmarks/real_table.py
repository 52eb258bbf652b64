"""The real adapters on a bare emulator. It has a process of its own, so its CPU is not counted."""

import os
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import boto3
from aws_lambda_powertools import Logger

from duebell.aws.clients import TABLE, botocore_session
from duebell.aws.runtime import LambdaRuntime
from duebell.aws.secret import keyed_hash
from duebell.aws.store import DynamoStore
from duebell.config_file.loading import load_config
from duebell.ports import Dependencies
from duebell_tools.local import emulator
from tests.support.tables import create_table

GROUP = replace(load_config(Path(__file__).with_name("group.toml")), quiet_hours="off")
_SECRET = SimpleNamespace(read=lambda: '{"account_sid": "AC1", "auth_token": "t"}')


@contextmanager
def real_table(config):
    """Yields the dependencies, another client with the same settings, and the table's name."""
    with emulator() as cloud, Path(os.devnull).open("w") as nowhere:
        core = botocore_session()
        session = boto3.Session("test", "test", region_name="us-east-1", botocore_session=core)
        client = partial(session.client, "dynamodb", endpoint_url=cloud.env["AWS_ENDPOINT_URL"])
        name = create_table(client())
        deps = Dependencies(
            config,
            DynamoStore(client(config=TABLE), name),
            queues={},
            dlqs={},
            wake=lambda job, channel: None,
            runtime=LambdaRuntime(Logger(service="duebell", stream=nowhere), config.stack_name),
            keyed_hash=partial(keyed_hash, "benchmark"),
            secret=lambda name: _SECRET,
            hooks_url="https://hooks.example",
        )
        yield deps, client(config=TABLE), name


def cpu_s(work, *args):
    began = time.process_time()
    work(*args)
    return time.process_time() - began
