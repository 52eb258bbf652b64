"""Printing for people: tables, colours and errors."""

import sys
from collections.abc import Iterable, Sequence
from unicodedata import category

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)  # progress and errors

_COLOURS = {
    "sent": "green",
    "delivered": "green",
    "undelivered": "red",
    "suppressed": "dim",
    "dead": "red",
    "failed": "red",
    "unknown": "yellow",
    "expired": "magenta",
    "cancelled": "dim",
}


def print_error(text: str) -> None:
    print(harmless(text), file=sys.stderr)


def harmless(text: str) -> str:
    """Patients write some of what is printed: show control characters, never obey them."""
    return "".join(ascii(c).strip("'") if category(c) == "Cc" and c != "\n" else c for c in text)


def coloured(state: str, text: str | None = None) -> Text:
    return Text(text or state, style=_COLOURS.get(state, ""))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(
            *(cell if isinstance(cell, Text) else Text(harmless(str(cell))) for cell in row)
        )
    (out if out.is_terminal else Console(width=400, markup=False, emoji=False)).print(table)
