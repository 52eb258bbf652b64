"""What the commands that read a file share."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from duebell.files import FileFault
from duebell.importer import RejectedRow
from duebell_tools.cli.terminal import complain
from duebell_tools.client import Failure


@contextmanager
def opened(file: str) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        try:
            source = sys.stdin.buffer if file == "-" else stack.enter_context(Path(file).open("rb"))
        except OSError as error:
            raise Failure(f"{file}: {error.strerror}") from None
        if not source.seekable():  # a pipe: the readers look at a file more than once
            shutil.copyfileobj(source, source := stack.enter_context(TemporaryFile()))
            source.seek(0)
        try:
            yield source
        except FileFault as fault:
            raise Failure(f"{file}: {fault}") from None


def report(file: str, row: RejectedRow) -> None:
    complain(": ".join(filter(None, [file, f"row {row.number}", row.column, row.cause])))
