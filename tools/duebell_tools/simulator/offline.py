"""Dependencies that reach nothing, for running operations on a table in memory."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from random import Random

from duebell.aws.secret import keyed_hash
from duebell.config.model import Config
from duebell.domain.metrics import Metric
from duebell.ports import Dependencies, NotReady, Runtime, Secret, Store, T, U


class StillRuntime:
    """Its clock moves only when something sleeps. It keeps the log lines and the metrics."""

    def __init__(self, at: float) -> None:
        self.at = at
        self.logged: list[tuple[str, dict[str, object]]] = []
        self.emitted: list[Mapping[Metric, float]] = []
        self.random, self.token = Random(0).random, secrets.token_hex

    def now(self) -> float:
        return self.at

    def sleep(self, seconds: float) -> None:
        self.at += max(0.0, seconds)

    def gather(self, work: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return list(map(work, items))

    def log(self, event: str, **references: object) -> None:
        self.logged.append((event, references))

    def emit(self, channel: str | None, values: Mapping[Metric, float]) -> None:
        self.emitted.append(values)


def no_secret(name: str) -> Secret:
    raise NotReady("secret-unreadable")


def offline(config: Config, runtime: Runtime, store: Store) -> Dependencies:
    hash_of = partial(keyed_hash, "simulated")
    return Dependencies(config, store, {}, {}, lambda job, name: None, runtime, hash_of, no_secret)
