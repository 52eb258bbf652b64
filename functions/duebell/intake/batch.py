"""What the records of one request share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from duebell.config.validation import FieldError
from duebell.domain.copying import replace
from duebell.domain.patients.recipient import Recipient
from duebell.domain.schedule.source import Source
from duebell.formats.dating import Dating, Spans
from duebell.formats.records.models import InputRecord
from duebell.formats.records.notes import NO_NOTES, RowNotes
from duebell.intake.planning.replanner import Replanner
from duebell.ports import Dependencies
from duebell.queries import survivor_of

Rec_co = TypeVar("Rec_co", bound=InputRecord, covariant=True)

RecordOutcome = Literal["created", "updated", "unchanged", "stale", "expired"] | FieldError

ERASED = FieldError(
    "recipient",
    "was erased, so nothing is stored or sent; a returning patient needs a new reference",
)


@dataclass(frozen=True)
class Entry(Generic[Rec_co]):
    """A record, and when it was true."""

    index: int | None  # among the records handed in; None for one that they only imply
    record: Rec_co
    spans: Spans
    notes: RowNotes = NO_NOTES
    awaits_patient: bool = False


@dataclass(kw_only=True)
class Batch:
    deps: Dependencies
    now: float
    dating: Dating
    catch_up: bool = True
    drill: bool = False
    direct: bool = False  # one record, whose caller waits for the answer
    charts: dict[str, Recipient] = field(default_factory=dict)  # by key, whether merged or not
    readdressed: set[str] = field(default_factory=set)  # patients' keys
    new_patients: set[str] = field(default_factory=set)  # Their keys were not stored before.
    planned_afresh: set[str] = field(default_factory=set)  # appointments' ids
    loaded_sites: set[str] = field(default_factory=set)  # An earlier import brought their schedule.
    due_soon: set[str] = field(default_factory=set)  # channels
    expired: Counter[str] = field(default_factory=Counter)  # by channel
    warnings: dict[int, FieldError] = field(default_factory=dict)  # by index
    _keys: dict[str, str] = field(default_factory=dict)  # by reference

    def key_of(self, reference: str) -> str:
        if reference not in self._keys:
            self._keys[reference] = self.deps.keyed_hash(Recipient.KIND, reference)
        return self._keys[reference]

    def load_charts(self, references: Iterable[str] = (), keys: Iterable[str] = ()) -> None:
        """In one call. One that is not stored is blank."""
        named = dict.fromkeys(filter(None, keys), "")
        named |= {self.key_of(each): each for each in references if each}
        if wanted := sorted(named.keys() - self.charts.keys()):
            stored = self.deps.store.get_many(Recipient, wanted)
            self.charts |= {key: stored.get(key) or Recipient(id=key) for key in wanted}
        for key, reference in named.items():
            if reference and not (self.charts[key].reference or self.charts[key].erased):
                self.charts[key] = replace(self.charts[key], reference=reference)

    def person(self, reference: str) -> Recipient:
        """After any merge. For a record that names nobody, somebody who is sent nothing."""
        return self.person_with(self.key_of(reference)) if reference else _NOBODY

    def replanner_for(self, source: Source) -> Replanner:
        zone = self.person_with(source.recipient_key).timezone if source.recipient_key else ""
        is_loading = getattr(source, "location", "") not in self.loaded_sites
        now, arrived_at = self.deps.runtime.now(), self.dating.span.arrived_at
        return Replanner(self.deps.config, now, zone, self.catch_up, arrived_at, is_loading)

    def person_with(self, key: str) -> Recipient:
        if key not in self.charts:
            self.load_charts(keys=[key])
        if not self.charts[key].merged_into:
            return self.charts[key]
        survivor = survivor_of(self.deps.store, self.charts[key])
        return self.charts.setdefault(survivor.id, survivor)


_NOBODY = Recipient(id="", erased=True)
