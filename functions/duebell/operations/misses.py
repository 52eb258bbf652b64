"""The reminders that a channel has lately missed, until somebody on call has seen them."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self

from duebell import table
from duebell.domain.bookkeeping import Acknowledgement
from duebell.domain.record import DAY_S, END_OF_TIME, epoch, utc
from duebell.formats.records.fields import ConfiguredChannel, IsoTime
from duebell.operation import Operation, Refusal
from duebell.ports import Dependencies, update
from duebell.queries import keys_by_time

_MAX_COUNTED = 20_000
_MAX_CODES = 3


class _Entry(NamedTuple):
    at: float
    kind: str
    code: str

    @classmethod
    def parse(cls, key: str) -> Self:
        kind, _, code = table.location_in(key).partition("/")
        return cls(table.time_in(key), kind, code)


@dataclass(frozen=True)
class Misses:
    """Those of the last day that nobody has acknowledged."""

    expired: int
    last_expired_at: str | None
    failed: int
    last_failed_at: str | None
    failed_codes: list[str]  # the most common
    unreachable: int

    @classmethod
    def read(cls, deps: Dependencies, channel: str) -> Self:
        entries = _missed_since(deps, _acknowledgement(deps, channel))
        expired, failed = ([e for e in entries if e.kind == kind] for kind in ("expired", "failed"))
        codes = Counter(each.code for each in failed).most_common(_MAX_CODES)
        return cls(
            expired=len(expired),
            last_expired_at=utc(expired[-1].at) if expired else None,
            failed=len(failed),
            last_failed_at=utc(failed[-1].at) if failed else None,
            failed_codes=[code for code, _ in codes],
            unreachable=len(entries) - len(expired) - len(failed),
        )

    @property
    def missed(self) -> int:
        return self.expired + self.failed + self.unreachable


@dataclass(frozen=True)
class AcknowledgedView:
    channel: str
    acknowledged: int


class Acknowledge(Operation[AcknowledgedView], name="acknowledge", role="act"):
    """Takes a channel's missed reminders off its card. They stay on the call list."""

    channel: ConfiguredChannel
    before: IsoTime | None = None
    seen: int | None = None  # The index lags, so an older miss may have appeared since.

    def run(self, deps: Dependencies) -> AcknowledgedView:
        until = min(int(deps.runtime.now()), epoch(self.before) if self.before else END_OF_TIME)
        last = _acknowledgement(deps, self.channel)
        count = sum(each.at < until for each in _missed_since(deps, last))
        if self.seen is not None and count > self.seen:
            raise Refusal("more reminders were missed than the card showed; look at it again")
        update(
            deps.store, last, lambda old: replace(old, until=until) if until > old.until else old
        )
        return AcknowledgedView(self.channel, count)


def _missed_since(deps: Dependencies, last: Acknowledgement) -> list[_Entry]:
    since = max(deps.runtime.now() - DAY_S, last.until)
    partition = table.MISSED.format(last.id)
    keys = keys_by_time(deps.store, "calendar", partition, since, END_OF_TIME, None)
    return [_Entry.parse(key) for key in islice(keys, _MAX_COUNTED)]


def _acknowledgement(deps: Dependencies, channel: str) -> Acknowledgement:
    return deps.store.get(Acknowledgement, channel) or Acknowledgement(id=channel)
