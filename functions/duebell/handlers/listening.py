"""For the functions whose input holds addresses and patients' own words."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from duebell.domain.feedback import Feedback
from duebell.domain.metrics import Metric
from duebell.handlers.wiring import emit, world
from duebell.services import feedback


class Fault(Exception):
    """Names another error and where it arose, without its text."""


def take_all(items: Iterable[Feedback]) -> None:
    for item in items:
        if settled := feedback.take(world(), item):
            channel, undelivered = settled
            emit(channel, {Metric.UNDELIVERED: int(undelivered)})


@contextmanager
def discreetly() -> Iterator[None]:
    """Lambda logs an error's text, which may quote the input. The invocation still fails."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        trail = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        raise Fault(f"{type(error).__name__} at {trail}") from None
