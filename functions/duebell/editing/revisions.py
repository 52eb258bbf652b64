"""Stores edits, with who made each one."""

from dataclasses import replace

from duebell import table
from duebell.config.edits import EditedConfig, edited, values_at
from duebell.domain.edits import Edits, Path, Revision
from duebell.ports import Dependencies
from duebell.queries import read_edits, read_newest

_MAX_SHOWN = 25


def store_edits(
    deps: Dependencies, stored: Edits, config: EditedConfig, path: Path, by: str
) -> bool:
    """Stores how `config` has this path. Returns False if the edits have changed meanwhile."""
    others = (each for each in stored.edits if each.path != path)
    edits = (*others, *(each for each in config.edits if each.path == path))
    at, values = deps.runtime.now(), values_at(config, path)
    revision = Revision(id=deps.runtime.token(), path=path, at=at, by=by, values=values)
    return bool(deps.store.put_all([replace(stored, edits=edits), revision]))


def revisions_of(deps: Dependencies, path: Path) -> list[Revision]:
    """The latest ones, newest first."""
    return read_newest(deps.store, Revision, table.revisions_of(path), _MAX_SHOWN)


def drop_replaced_edits(deps: Dependencies) -> Dependencies:
    """Upkeep ends each edit that a deploy has replaced, so that no later deploy brings it back.

    Returns the dependencies with the other edits.
    """
    while True:
        stored = read_edits(deps.store)
        config = edited(deps.config, stored.edits)
        replaced = next((each for each in stored.edits if each not in config.edits), None)
        if not (replaced and store_edits(deps, stored, config, replaced.path, by="")):
            return replace(deps, config=config)
