"""Prints a table of many thousands of rows as `print_table` would, but far more quickly."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from duebell.domain.batching import batched
from duebell_tools.cli.terminal import harmless, out

Cell = str | Text

_GAP = "   "
_PIPE_WIDTH = 400
_ROWS_AT_ONCE = 500


def print_long_table(headers: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    console = out if out.is_terminal else Console(width=_PIPE_WIDTH)
    columns = ({header, *(_plain(row[n]) for row in rows)} for n, header in enumerate(headers))
    gaps = len(_GAP) * (len(headers) - 1)
    widths = _fitted(map(_width_of, columns), console.width - gaps)
    rule = ("-" if console.options.ascii_only else "─") * (sum(widths) + gaps)
    head = _segments([Text(header, "bold") for header in headers], widths)
    console.print(Segments([*head, Segment(f"{rule}\n")]), crop=False)
    for some in batched(rows, _ROWS_AT_ONCE):
        console.print(Segments(x for row in some for x in _segments(row, widths)), crop=False)


def _plain(cell: Cell) -> str:
    text = str(cell)
    return text if text.isprintable() else harmless(text)


def _width_of(column: Iterable[str]) -> int:
    return max(cell_len(line) for text in column for line in text.split("\n"))


def _fitted(wanted: Iterable[int], room: int) -> list[int]:
    """The widest columns give way. rich counts the two at the edges as one character narrower."""
    widths = [max(1, min(each, room)) for each in wanted]
    edges = (0, len(widths) - 1)
    while sum(widths) > max(room, len(widths)):
        widest = max(range(len(widths)), key=lambda n: widths[n] - (n in edges))
        widths[widest] -= 1
    return widths


def _segments(row: Sequence[Cell], widths: Sequence[int]) -> Iterator[Segment]:
    wrapped = [_wrapped(_plain(cell), width) for cell, width in zip(row, widths, strict=True)]
    styles = [Style.parse(str(cell.style)) if isinstance(cell, Text) else None for cell in row]
    for line in zip_longest(*wrapped):
        texts = [text or " " * width for text, width in zip(line, widths, strict=True)]
        if any(styles):
            first, *others = map(Segment, texts, styles)
            yield first
            yield from (each for other in others for each in (Segment(_GAP), other))
            yield Segment("\n")
        else:
            yield Segment(f"{_GAP.join(texts)}\n")


@lru_cache(maxsize=4096)  # many rows share a time or a text
def _wrapped(text: str, width: int) -> list[str]:
    """Its lines, each padded to the width."""
    lines = text.split("\n")
    if max(map(cell_len, lines)) > width:
        lines = [line.plain for line in Text(text).wrap(out, width, overflow="fold")]
    return [line + " " * (width - cell_len(line)) for line in lines]
