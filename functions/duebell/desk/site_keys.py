"""Picks a site's visits and replies out of the index keys, so that no other site's are read."""

from collections.abc import Iterable, Iterator

from duebell import table
from duebell.domain.record import END_OF_TIME
from duebell.ports import Dependencies
from duebell.queries import WHOLE_PAGE, keys_by_time


def other_sites(deps: Dependencies, location: str) -> set[str]:
    return deps.config.locations.keys() - {location} if location else set()


def at_site(deps: Dependencies, keys: Iterable[str], location: str) -> Iterator[str]:
    """What is at no known site is at every site, so that it is not overlooked."""
    others = other_sites(deps, location)
    keys = (key for key in keys if table.location_in(key) not in others)  # That is most of them.
    return (key for key in keys if not others.issuperset(table.sites_in(key) or [location]))


def reply_keys(
    deps: Dependencies, location: str, since_at: float, after: str | None, *, only_open: bool
) -> Iterator[str]:
    """Oldest first."""
    index: table.Index = "calendar" if only_open else "work"
    partition = table.OPEN_REPLIES if only_open else table.REPLIES
    keys = keys_by_time(deps.store, index, partition, since_at, END_OF_TIME, after, WHOLE_PAGE)
    return at_site(deps, keys, location)
