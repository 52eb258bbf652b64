"""What the commands share: options, and printing for people or for programs."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any
from unicodedata import category

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from duebell.config_file import load_config
from duebell_tools.client import Client

DEFAULT_CONFIG = Path("duebell.toml")

ConfigOption = Annotated[Path, typer.Option("--config", help="The deployment's duebell.toml.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

out = Console(markup=False, highlight=False, emoji=False)
aside = Console(markup=False, highlight=False, emoji=False, stderr=True)  # progress and complaints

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


def connect(config: Path) -> Client:
    return Client(load_config(config))


def print_json(value: object) -> None:
    print(json.dumps(value))


def complain(text: str) -> None:
    print(_harmless(text), file=sys.stderr)


def _harmless(text: str) -> str:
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
            *(cell if isinstance(cell, Text) else Text(_harmless(str(cell))) for cell in row)
        )
    (out if out.is_terminal else Console(width=400, markup=False, emoji=False)).print(table)


def print_rows(rows: Iterable[Any], columns: Sequence[str], json: bool) -> None:
    """A JSON line each, or a table of those columns that some row has."""
    if json:
        for row in rows:
            print_json(row)
        return
    found = list(rows)
    shown = [name for name in columns if any(row.get(name) for row in found)]
    cells = [[coloured(r[n]) if n == "state" else r.get(n, "") for n in shown] for r in found]
    print_table(shown, cells) if found else out.print("None")
