"""What is wrong with a provider, and since when. `trouble` reads the results that change it."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

LOST_REPLIES_TO_STOP = 5
REJECTIONS_TO_STOP = 5

# The most that a gap between refusals adds to `failing_s`, so that an idle night raises no alarm.
_MAX_GAP_S = 360

TroubleKind = Literal["throttled", "unreachable", "no-answer", "account", "rejecting"]


@dataclass(frozen=True, kw_only=True)
class Trouble:
    """Every call has failed since `since`. The kind and the code are those of the last."""

    kind: TroubleKind
    code: str
    since: float
    last_at: float
    failing_s: float = 0  # Calls have shown the trouble for this long, with the gate closed.


@dataclass(frozen=True, kw_only=True)
class Rejections:
    """The messages that a provider has rejected since its last success."""

    since: float
    last_at: float = 0
    count: int = 0
    code: str = ""  # This is the latest code.
    # These are the ids of the reminders with that code, by a checksum of their address.
    reminders: dict[str, str] = field(default_factory=dict)
    by_receipt: bool = False


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The provider takes calls and refuses them by receipt, so a taken call proves nothing."""

    began_at: float = 0  # This is the time of the first probe that no receipt has refused.
    receipt_lag_s: float = 0  # The latest receipt that refused a call took this long to come.


@dataclass(frozen=True, kw_only=True)
class Health:
    trouble: Trouble | None = None
    problem: str = ""  # This is the code of the account problem that stops the provider.
    lost_in_row: int = 0
    rejections: Rejections | None = None
    trial: Trial | None = None
    # These reminders were rejected before it was clear that the provider rejects everything.
    to_resend: tuple[str, ...] = ()
    mended_at: float = 0  # A send last ended an account problem at this time.

    @property
    def stops_everything(self) -> bool:
        return bool(self.problem or self.trial or self.lost_in_row >= LOST_REPLIES_TO_STOP)

    @property
    def kind(self) -> TroubleKind | None:
        return self.trouble.kind if self.trouble else None

    @property
    def failing_s(self) -> float:
        return self.trouble.failing_s if self.trouble else 0

    @property
    def has_receipt_rejections(self) -> bool:
        """An accepted call does not end a run of rejections that came by receipt."""
        return bool(self.rejections and self.rejections.by_receipt)

    @property
    def shown(self) -> Trouble | None:
        """What a person is shown. Many bad addresses count, although they stop nothing."""
        if self.trouble or not (run := self.rejections) or run.count < REJECTIONS_TO_STOP:
            return self.trouble
        return Trouble(kind="rejecting", code=run.code, since=run.since, last_at=run.last_at)

    def troubled(self, kind: TroubleKind, code: str, now: float, *, was_closed: bool) -> Self:
        trouble = Trouble(kind=kind, code=code, since=now, last_at=now)
        if before := self.trouble:
            failing_s = before.failing_s + min(now - before.last_at, _MAX_GAP_S)
            trouble = replace(trouble, since=before.since, failing_s=failing_s if was_closed else 0)
        return replace(self, trouble=trouble)

    def recovered(self) -> Self:
        return replace(self, trouble=None, problem="", rejections=None, trial=None)
