"""The Runtime of a real process."""

import random
import secrets
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from aws_lambda_powertools import Logger

from duebell.aws.clients import THREADS
from duebell.ports import T, U


class LambdaRuntime:
    def __init__(self, logger: Logger) -> None:
        self._logger = logger

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(0.0, seconds))

    def random(self) -> float:
        return random.random()

    def token(self) -> str:
        return secrets.token_urlsafe(9)

    def gather(self, work: Callable[[T], U], items: Iterable[T]) -> list[U]:
        with ThreadPoolExecutor(THREADS) as pool:
            futures = [pool.submit(work, item) for item in items]
        return [future.result() for future in futures]

    def log(self, event: str, **references: object) -> None:
        # Under one key, because logging reserves names such as "message" and "name".
        self._logger.info(event, extra={"about": references}, stacklevel=3)
