"""Sends a file's rows to a deployment, a chunk at a time."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from duebell.services.operations.reminders import MOST_RECORDS
from duebell_tools.client import Client
from duebell_tools.json_lines import Row

COUNTS = ("created", "updated", "unchanged", "stale", "rejected")
_MOST_CHUNK_BYTES = 4_000_000  # Lambda takes 6 MB


class RejectedRow(NamedTuple):
    number: int
    field: str
    cause: str


def import_rows(
    client: Client, rows: Iterable[Row], on_rejected: Callable[[RejectedRow], None]
) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for chunk in _chunks(rows):
        readable = [row for row in chunk if not row.fault]
        rejected = [RejectedRow(row.number, "", row.fault) for row in chunk if row.fault]
        taken = client.call("import", records=[row.record for row in readable])
        counts.update({name: taken[name] for name in COUNTS}, rejected=len(rejected))
        for rejection in taken["rejections"]:
            number = readable[rejection["index"]].number
            rejected.append(RejectedRow(number, rejection["field"], rejection["cause"]))
        for row in sorted(rejected):
            on_rejected(row)
    return {name: counts[name] for name in COUNTS}


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    size = 0
    for row in rows:
        chunk.append(row)
        size += len(json.dumps(row.record))
        if len(chunk) == MOST_RECORDS or size > _MOST_CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
