"""What goes wrong in a run, and how often."""

from dataclasses import dataclass, field, fields
from random import Random
from typing import Any, Self


def _up_to(worst: float) -> Any:
    return field(default=0.0, metadata={"worst": worst})


@dataclass
class Faults:
    """Chances from 0 to 1, but for the durations."""

    # Before and after every call that a function makes
    crash: float = _up_to(0.01)
    freeze: float = _up_to(0.01)
    # Of a call to AWS, after boto3's own retries
    throttled: float = _up_to(0.02)
    reply_lost: float = _up_to(0.02)
    slow: float = _up_to(0.3)  # this one call takes most of a second
    stall: float = _up_to(0.01)  # AWS answers nobody for a few seconds
    # Of a queue message
    message_lost: float = _up_to(0.2)
    message_late: float = _up_to(0.2)
    message_repeated: float = _up_to(0.5)
    receives_burnt: float = _up_to(0.2)
    # Of a tick or a wake-up
    tick_missed: float = _up_to(0.5)
    tick_repeated: float = _up_to(0.5)
    index_lag_s: float = _up_to(20)
    clock_skew_s: float = _up_to(1)

    stalled_until = 0.0

    @classmethod
    def draw(cls, random: Random) -> Self:
        """About half the kinds at a time: one fault that is always there would hide others."""
        chosen = (f for f in fields(cls) if random.random() < 0.5)
        return cls(**{f.name: random.random() * f.metadata["worst"] for f in chosen})

    def stop(self) -> None:
        for fault in fields(self):
            setattr(self, fault.name, 0.0)
