"""Reads a list of opt-outs: duebell's own export, or one from an earlier vendor."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from duebell.files.delimited import simple_rows
from duebell.files.names import USUAL_NAMES
from duebell.files.row import Row

OPT_OUT_COLUMNS = ("phone", "email", "recipient", "channel", "key", "reason")


def opt_out_rows(file: BinaryIO) -> Iterator[Row]:
    spellings = {name: {name, *chain(*USUAL_NAMES.get(name, ()))} for name in OPT_OUT_COLUMNS}
    return simple_rows(file, spellings)
