"""What all handlers share. The dependencies are built once per cold start."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import boto3
import msgspec
from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities.typing import LambdaContext

from duebell.aws.accounts import CognitoAccounts
from duebell.aws.clients import QUICK, TABLE, botocore_session
from duebell.aws.queue import SqsQueue
from duebell.aws.runtime import LambdaRuntime, LambdaWaker
from duebell.aws.secret import ManagedSecret, keyed_hash
from duebell.aws.store import DynamoStore
from duebell.config.model import BUNDLED_AS, Config
from duebell.domain.channels import CHANNELS
from duebell.ports import Dependencies, EventQueues, Queue

LambdaEvent = dict[str, Any]

logger = Logger(service="duebell")


@cache
def deps() -> Dependencies:
    bundled = Path(os.environ["LAMBDA_TASK_ROOT"], BUNDLED_AS).read_bytes()
    config = msgspec.json.decode(bundled, type=Config)
    runtime = LambdaRuntime(logger, config.stack_name)
    boto3.setup_default_session(botocore_session=botocore_session())
    sqs = boto3.client("sqs", config=QUICK)

    def queues(prefix: str) -> dict[str, Queue]:
        urls = {channel: os.environ.get(f"{prefix}_{channel.upper()}") for channel in CHANNELS}
        return {channel: SqsQueue(sqs, url) for channel, url in urls.items() if url}

    store = DynamoStore(boto3.client("dynamodb", config=TABLE), os.environ["DUEBELL_TABLE"])
    hash_key = ManagedSecret(os.environ.get("DUEBELL_HASH_KEY", ""))  # fetched when first used
    pool = os.environ.get("DUEBELL_USER_POOL")
    waiting, dead = (os.environ.get(f"DUEBELL_EVENT_{name}", "") for name in ("QUEUE", "DLQ"))
    return Dependencies(
        config,
        store,
        queues("DUEBELL_QUEUE"),
        queues("DUEBELL_DLQ"),
        LambdaWaker(config, runtime),
        runtime,
        keyed_hash=lambda kind, value: keyed_hash(hash_key.read(), kind, value),
        secret=cache(ManagedSecret),
        hooks_url=os.environ.get("DUEBELL_HOOKS_URL", ""),
        accounts=CognitoAccounts(pool) if pool else None,
        event_queues=EventQueues(SqsQueue(sqs, waiting), SqsQueue(sqs, dead)) if waiting else None,
    )


def ends_at(context: LambdaContext) -> float:
    return deps().runtime.now() + context.get_remaining_time_in_millis() / 1000


class RedactedError(Exception):
    """Names another error and where it arose, without its text."""


@contextmanager
def redact_errors() -> Iterator[None]:
    """Lambda logs an error's text, which may quote the input. The invocation still fails."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        trail = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        raise RedactedError(f"{type(error).__name__} at {trail}") from None
