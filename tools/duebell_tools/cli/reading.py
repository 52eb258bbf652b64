"""What the commands that read a file share: opening it, and saying what is wrong with its rows."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from duebell.formats.rows import FileError
from duebell.intake.files.importer import RowProblem
from duebell_tools.cli.terminal import print_error
from duebell_tools.deployment import CommandError


@contextmanager
def opened(file: str) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        try:
            source = sys.stdin.buffer if file == "-" else stack.enter_context(Path(file).open("rb"))
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}") from None
        if not source.seekable():  # a pipe: the readers look at a file more than once
            shutil.copyfileobj(source, source := stack.enter_context(TemporaryFile()))
            source.seek(0)
        try:
            yield source
        except FileError as fault:
            raise CommandError(f"{file}: {fault}") from None


def print_problems(file: str, problems: Iterable[RowProblem], *, grouped: bool) -> None:
    """A line for each row, or for each cause."""
    groups: dict[object, list[RowProblem]] = defaultdict(list)
    for each in sorted(problems, key=lambda each: (not each.rejected, each.row)):
        groups[(each.rejected, each.column, each.cause) if grouped else each].append(each)
    for first, *others in groups.values():
        rows = _some([str(each.row) for each in (first, *others)], "row")
        ids = [each.appointment for each in (first, *others) if each.appointment]
        cause = first.cause + (f" ({_some(ids, 'appointment')})" if ids else "")
        parts = [file, rows, "" if first.rejected else "warning", first.column, cause]
        print_error(": ".join(filter(None, parts)))


def _some(items: list[str], noun: str) -> str:
    more = f" and {len(items) - 3:,} more" * (len(items) > 3)
    return f"{noun}{'s' * (len(items) > 1)} {', '.join(items[:3])}{more}"
