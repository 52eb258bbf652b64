"""Stores edits, with who made each one."""

from dataclasses import replace
from itertools import islice

from duebell import table
from duebell.config.edits import EditedConfig, edited, values_at
from duebell.config.model import Config
from duebell.content.templates import variables_of
from duebell.domain.edits import TEXT, Edit, Edits, Path, Revision
from duebell.domain.providers.provider import Content
from duebell.domain.record import END_OF_TIME
from duebell.editing.variables import usable_variables
from duebell.ports import Dependencies
from duebell.queries import keys_by_time, read_edits, read_records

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
    keys = keys_by_time(deps.store, "calendar", table.revisions_of(path), 0, END_OF_TIME, None)
    return list(read_records(deps.store, Revision, islice(keys, _MAX_SHOWN)))


def drop_replaced_edits(deps: Dependencies) -> Dependencies:
    """Upkeep ends each edit that a deploy has replaced, so that no later deploy brings it back.

    Returns the dependencies with the other edits.
    """
    stored = read_edits(deps.store)
    applying = edited(deps.config, stored.edits).edits
    unwritable = {each.path for each in applying if _has_lost_a_variable(deps.config, each)}
    config = edited(deps.config, (each for each in applying if each.path not in unwritable))
    # The next run takes the next one. Until then, a replaced edit is only passed over.
    ended = [each.path for each in stored.edits if each not in config.edits]
    if path := min(ended, key=lambda each: each not in unwritable, default=None):
        store_edits(deps, stored, config, path, by="")
    return replace(deps, config=config)


def _has_lost_a_variable(config: Config, edit: Edit) -> bool:
    """An import keeps only what the deployed texts use, so such a text could go to nobody."""
    if edit.path[0] != TEXT:
        return False
    _, template, _, channel = edit.path
    return not variables_of(Content(edit.value)) <= usable_variables(config, template, channel)
