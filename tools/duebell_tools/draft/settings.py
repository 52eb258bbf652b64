"""Drafts the import settings of duebell.toml from an export. It quotes no patient's details."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import BinaryIO, get_args

from duebell.config.model import Config, ListedStatus
from duebell.editing.toml import quoted
from duebell.formats.export import text_in
from duebell.formats.read import read_file
from duebell.formats.records.models import GUARDIAN_FIELDS
from duebell.formats.records.words import status_of
from duebell.formats.tables.header import WHEN
from duebell.formats.tables.table import Table
from duebell_tools.draft.guessing import (
    ColumnGuesser,
    DraftSettings,
    distinct_values,
)
from duebell_tools.draft.sample import SAMPLE_ROWS, Sample, any_header
from duebell_tools.draft.starter import EXAMPLE_PHONE
from duebell_tools.draft.vendors import status_guess

_ABOUT_GUARDIANS = "# A guardian is told in the patient's place, unless birth_date shows an adult."


def draft_settings(file: BinaryIO, config: Config, now: float) -> str:
    """TOML to add to `config`'s file."""
    found = read_file(file, config, now, any_header)
    if isinstance(found, Table):
        draft = ColumnGuesser(Sample(found, config, now), config).draft()
    else:
        rows = list(islice(found, SAMPLE_ROWS))
        names = ("location", "status", "type")
        draft = DraftSettings(
            values={name: distinct_values(text_in(row, name) for row in rows) for name in names}
        )
    if config.import_.encoding != "utf-8":
        draft.settings.insert(0, f"encoding = {quoted(config.import_.encoding)}")
    parts = (_locations(draft), _import(draft), _columns(draft), _statuses(draft), _types(draft))
    return "".join("\n" + "\n".join(lines) + "\n" for lines in map(list, parts) if lines)


def _locations(draft: DraftSettings) -> Iterator[str]:
    keys: set[str] = set()
    for name in draft.values.get("location", ()):
        letters = re.sub("['\u2019\u0300-\u036f]", "", unicodedata.normalize("NFKD", name).lower())
        slug = re.sub(r"[^a-z0-9]+", "-", letters).strip("-")[:50] or "site"
        spares = chain([slug], (f"{slug}-{n}" for n in count(2)))
        keys.add(key := next(each for each in spares if each not in keys))
        yield from [""] * (len(keys) > 1)
        yield f"[locations.{key}]"
        yield f"name = {quoted(name)}  # as patients should read it"
        yield f"aliases = [{quoted(name)}]"
        yield f'phone = "{EXAMPLE_PHONE}"  # for {{{{ location.phone }}}} in a template'
        yield '# timezone = "America/Denver"  # a guess: without this line, it is in the zone above'


def _import(draft: DraftSettings) -> Iterator[str]:
    yield from ["[import]", *draft.settings] * bool(draft.settings or draft.ignored)
    if draft.ignored:
        yield "ignore = ["
        yield from (f"  {quoted(title)},  # a guess: {why}" for title, why in draft.ignored.items())
        yield "]"


def _columns(draft: DraftSettings) -> Iterator[str]:
    yield from ["[import.columns]"] * bool(draft.columns)
    guardians = [name for name in draft.columns if name in GUARDIAN_FIELDS]
    for name, titles in draft.columns.items():
        value = quoted(titles[0]) if len(titles) == 1 else f"[{', '.join(map(quoted, titles))}]"
        yield from ['# For several phones, give a list: ["Cell", "Home"].'] * (name == "phone")
        yield from [_ABOUT_GUARDIANS] * (name in guardians[:1])
        yield f"{name} = {value}" + (
            f"  # a guess: {draft.guesses[name]}" if name in draft.guesses else ""
        )
    if guardians and "birth_date" not in draft.columns:
        yield '# birth_date = "…"  # no such column was found'
    if draft.columns and "recipient" not in draft.columns:
        yield '# recipient = "…"  # no column of chart numbers was found; add one to your export'
    for name in ("status", "phone") if draft.columns else ():
        if name not in draft.columns:
            yield f'# {name} = "…"  # no such column was found'
    if draft.columns and not draft.columns.keys() & WHEN:
        yield '# start = "…"  # no such column was found; or give date and time'
    yield from [
        '# name = "…"  # to show it on the call list; names are not stored otherwise'
    ] * bool(draft.columns)


def _statuses(draft: DraftSettings) -> Iterator[str]:
    own = [word for word in draft.values.get("status", ()) if not status_of(word, {})]
    yield from ["[import.statuses]  # guesses: check each one"] * bool(own)
    for status in get_args(ListedStatus):
        if words := [word for word in own if status_guess(word, draft.vendor) == status]:
            yield f"{status} = [{', '.join(map(quoted, words))}]"
    if unknown := [word for word in own if not status_guess(word, draft.vendor)]:
        yield "# Rows with these are rejected until you list them under booked or cancelled:"
        yield f"# {', '.join(map(quoted, unknown))}"


def _types(draft: DraftSettings) -> Iterator[str]:
    if types := draft.values.get("type"):
        yield "# To give some types other steps, add a [plans.NAME], take the # off the last two"
        yield "# lines here, and move those types to a list NAME. A type in no list is rejected."
        yield "# [import.plans]"
        yield f"# default = [{', '.join(map(quoted, types))}]"
