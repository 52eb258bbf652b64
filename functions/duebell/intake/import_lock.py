"""Keeps a reminder that depends on other rows out of the queue until its import has stored them.

A family's text must find every relative, and a confidential visit everybody who shares its phone.
Such a reminder names its import's lock, and the scheduler passes it over while that is held. If the
import dies, the lock runs out.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from duebell.config.confidential import is_confidential
from duebell.config.model import Config
from duebell.content.templates import variables_in
from duebell.domain.bookkeeping import IMPORT_LOCK, Lock
from duebell.domain.limits import DROP_EVERY_S, INDEX_LAG_S, OPERATION_TIMEOUT_S
from duebell.domain.record import DAY_S, short_hash
from duebell.domain.schedule.source import Appointment, PlannedReminder, Source
from duebell.formats.dating import Dating
from duebell.ports import Dependencies, update

_LONGEST_IMPORT_S = 3600  # A reminder that is due later than this never has to wait.


def needs_import_lock(config: Config) -> bool:
    has_families = any("visits" in variables_in(config, name) for name in config.templates)
    return has_families or bool(config.confidential_plans)


@contextmanager
def hold_import_lock(
    deps: Dependencies, dating: Dating, *, more_follows: bool
) -> Iterator[Dependencies]:
    """Yields the dependencies to import with. A file's chunks share a dating, and so a lock."""
    id = IMPORT_LOCK.format(short_hash(*(f"{at:.6f}" for at in dating.span)))
    # The next chunk of a dropped file may have to wait for another invocation.
    lock = _held_for(deps, Lock(id=id), OPERATION_TIMEOUT_S + DROP_EVERY_S * more_follows)
    yield replace(deps, import_lock=id)
    if not more_follows:
        _held_for(deps, lock, INDEX_LAG_S)  # Relatives are found through an index.


def lock_to_await(deps: Dependencies, source: Source, planned: PlannedReminder, now: float) -> str:
    """Returns the id of the lock that this reminder must wait for, if there is one."""
    is_near = planned.send_at < now + _LONGEST_IMPORT_S
    if not (deps.import_lock and is_near and isinstance(source, Appointment)):
        return ""
    may_be_shared = "visits" in variables_in(deps.config, planned.template)
    return deps.import_lock if is_confidential(deps.config, source) or may_be_shared else ""


def _held_for(deps: Dependencies, lock: Lock, duration_s: float) -> Lock:
    until = deps.runtime.now() + duration_s
    purge_at = int(until) + DAY_S
    return update(deps.store, lock, lambda old: replace(old, held_until=until, purge_at=purge_at))
