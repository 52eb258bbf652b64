"""What duebell.toml says. `config_file` checks it at synth; the functions then trust it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from duebell.domain.quiet_hours import QuietHours

Channel = Literal["email", "sms", "push"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)

BUNDLED_AS = "duebell.json"  # the checked config, at the root of the Lambda bundle


@dataclass(frozen=True, kw_only=True)
class ChannelConfig:
    provider: Literal["sandbox", "webhook"]
    url: str | None = None
    secret: str | None = None
    rate: float = 10
    concurrency: int | None = None
    attempts: int = 5
    idempotent: bool = False

    @property
    def senders(self) -> int:
        """A sender makes one call at a time, so this bounds the requests in flight."""
        return self.concurrency or max(2, min(16, math.ceil(self.rate)))


@dataclass(frozen=True, kw_only=True)
class Config:
    name: str
    region: str
    timezone: str = "UTC"
    country: str = "US"
    quiet_hours: str = "21:00-08:00"
    reserve_concurrency: bool = True
    channels: dict[Channel, ChannelConfig]

    @property
    def stack_name(self) -> str:
        return f"duebell-{self.name}"

    def function_name(self, job: str) -> str:
        """Fixed names let the command line work with no right but to invoke."""
        return f"{self.stack_name}-{job}"

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @cached_property
    def quiet(self) -> QuietHours | None:
        return QuietHours.parse(self.quiet_hours)
