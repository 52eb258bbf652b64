"""What is wrong with a provider, and since when. `trouble` reads the results that change it."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

LOST_REPLIES_TO_STOP = 5
REJECTIONS_TO_STOP = 5

# The most that a gap between refusals adds to `failing_s`, so that an idle night raises no alarm.
_MAX_GAP_S = 360
RELAPSE_S = 600  # Trouble that returns within this time is shown as the same trouble.

TroubleKind = Literal["throttled", "unreachable", "no-answer", "account", "rejecting"]
# What the harmless checks have shown since a send last went unanswered.
Checked = Literal["", "passed", "failed", "recovered"]


@dataclass(frozen=True, kw_only=True)
class Trouble:
    """Every call has failed since `since`. The kind and the code are those of the last."""

    kind: TroubleKind
    code: str
    since: float
    last_at: float
    failing_s: float = 0  # Calls have shown the trouble for this long, with the gate closed.
    on_and_off_since: float = 0  # This is set if sends have succeeded between the failures.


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
class KnownCall:
    """A call that the provider took, which a sound lookup must be able to find.

    It names no reminder, since an erasure leaves no reminder's id in the table.
    """

    recipient_key: str
    claim: str
    replace_at: float


@dataclass(frozen=True, kw_only=True)
class Health:
    trouble: Trouble | None = None
    last_trouble: Trouble | None = None  # This is the trouble that the latest success ended.
    back_at: float = 0  # The provider last came back at this time, after being down.
    problem: str = ""  # This is the code of the account problem that stops the provider.
    lost_in_row: int = 0
    checked: Checked = ""
    known_call: KnownCall | None = None
    is_lookup_blind: bool = False  # It last failed to find the known call.
    carrier_capped_until: float = 0
    rejections: Rejections | None = None
    trial: Trial | None = None
    # These reminders were rejected before it was clear that the provider rejects everything.
    to_resend: tuple[str, ...] = ()
    mended_at: float = 0  # A send last ended an account problem at this time.

    @property
    def stops_everything(self) -> bool:
        return bool(self.problem or self.trial or self.lost_in_row >= LOST_REPLIES_TO_STOP)

    @property
    def is_silent(self) -> bool:
        """A reminder that is handed to it now would probably end as `unknown`."""
        return self.lost_in_row >= LOST_REPLIES_TO_STOP and self.kind == "no-answer"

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
            failing_s = failing_s if was_closed else 0
            trouble = replace(before, kind=kind, code=code, last_at=now, failing_s=failing_s)
        elif (last := self.last_trouble) and now < last.last_at + RELAPSE_S:
            trouble = replace(trouble, on_and_off_since=last.on_and_off_since or last.since)
        return replace(self, trouble=trouble)

    def recovered(self, now: float, *, was_down: bool) -> Self:
        well = replace(self, trouble=None, problem="", rejections=None, trial=None)
        back_at = now if was_down else self.back_at
        return replace(well, last_trouble=self.trouble or self.last_trouble, back_at=back_at)
