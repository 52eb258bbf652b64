"""The one place where bytes become text. Nothing here guesses an encoding."""

import re
from collections.abc import Iterator

import webencodings

from duebell.formats.rows import FileError

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_OTHER_ENCODING = (
    "; mend that line, or save the file as UTF-8. If the whole file has another encoding, name it:"
    ' for Excel\'s plain CSV, write encoding = "windows-1252" under [import]'
    " (or give `init` --encoding windows-1252)"
)


def check_encoding(name: str) -> None:
    if not webencodings.lookup(name):
        raise ValueError("must be the name of an encoding, such as utf-8 or windows-1252")


def text_of(content: bytes, encoding: str = "utf-8", advice: str = "") -> str:
    """A byte-order mark overrules `encoding`. Raises FileError, which ends with `advice`."""
    try:
        text, _ = webencodings.decode(content, encoding, errors="strict")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding)
        name = encoding if error.encoding == "charmap" else error.encoding
        cause = f"is not {name.upper()} text, on line {_line_after(before)}"
        raise FileError(cause + advice) from None
    if (index := text.find("\0")) >= 0:
        raise FileError(f"has a NUL character, on line {_line_after(text[:index])}{advice}")
    # Files that were joined end to end have a byte-order mark at the start of each part.
    return text.replace("\ufeff", "")


def export_text(content: bytes, encoding: str) -> str:
    """Decodes a file to which `[import] encoding` applies, and names that setting if it fails."""
    return text_of(content, encoding, _OTHER_ENCODING)


def lines_in(text: str) -> Iterator[str]:
    """Each line keeps its line end. Unlike `str.splitlines`, only CR and LF end a line."""
    return (found[0] for found in _LINE.finditer(text))


def _line_after(text: str) -> int:
    return 1 + text.count("\n") + text.count("\r") - text.count("\r\n")
