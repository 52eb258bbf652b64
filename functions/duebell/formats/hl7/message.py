"""Cuts HL7 v2 text into messages, and finds their values by paths such as `SCH-11.4`.

It does not use the `hl7` package, which logs the text of a field that it cannot unescape.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from duebell.domain.record import short_hash
from duebell.formats.rows import FileError, check_line, check_rows
from duebell.formats.text import lines_in

NULL = '""'  # deletes a value, where an empty field says nothing
OWN_APPLICATION = "DUEBELL"  # This is MSH-3 of the messages that duebell posts.
PATH = re.compile(r"([A-Z][A-Z0-9]{2})-([1-9]\d?)(?:\.([1-9]\d?))?")

_HEADER = re.compile(r"(MSH|FHS|BHS)([^\w\s])([^\w\s]{2,5}?)\2")
_PADDING = " \t\x0b\x1c\x1a"  # This includes the characters with which MLLP frames a message.


class Value(tuple[str, ...]):
    """One repetition of a field, or one component of it."""

    def part(self, number: int) -> str:
        return self[number - 1] if number <= len(self) else ""


class Separators(NamedTuple):
    field: str = "|"
    component: str = "^"
    repetition: str = "~"
    escape: str = "\\"
    subcomponent: str = "&"

    def unescaped(self, text: str) -> str:
        def meaning(found: re.Match[str]) -> str:
            if re.fullmatch(r"X([0-9A-Fa-f]{2})+", code := found[1]):
                return bytes.fromhex(code[1:]).decode("latin-1")
            return dict(zip("FSRET", self, strict=True)).get(code, " " * (code == ".br"))

        mark = re.escape(self.escape)
        return re.sub(rf"{mark}([FSRETHN]|\.br|X\w+){mark}", meaning, text).strip()

    def escaped(self, text: str) -> str:
        codes = zip(self, "FSRET", strict=True)
        return text.translate({ord(mark): self.escape + code + self.escape for mark, code in codes})


class Segment(tuple[str, ...]):
    """A segment's name, and then each field under its own number."""

    def field(self, number: int) -> str:
        return self[number] if number < len(self) else ""


@dataclass(frozen=True)
class Message:
    line: int
    separators: Separators
    segments: tuple[Segment, ...]
    broken: tuple[str, ...] = ()  # the names of the segments in which a line ends too soon
    ends_line: bool = True
    # These segments' names follow a line feed inside another segment, and were read as its text.
    run_on: tuple[str, ...] = ()
    patients: int = 1  # This counts the patients in the whole message, of which this may be a part.

    @property
    def id(self) -> str:
        """A hash of the whole text, since some senders give every message the same control id."""
        return short_hash(*(field for segment in self.segments for field in segment))

    def values(self, path: str) -> list[Value]:
        """Returns the values at this path in every segment and repetition, except empty ones."""
        name, field, component = re.split(r"[-.]", f"{path}.0")[:3]
        marks, found = self.separators, []
        for segment in (each for each in self.segments if each[0] == name):
            for repetition in segment.field(int(field)).split(marks.repetition):
                parts = [p.split(marks.subcomponent) for p in repetition.split(marks.component)]
                if number := int(component):
                    texts = parts[number - 1] if number <= len(parts) else []
                else:
                    texts = [first for first, *_ in parts]
                found.append(Value(map(marks.unescaped, texts)))
        return [value for value in found if any(value)]

    def text(self, path: str) -> str:
        return next((value.part(1) for value in self.values(path)), "")

    def for_each_patient(self) -> list["Message"]:
        """Each part has one PID, the segments that follow it, and all that is about the visit."""
        names = [segment[0] for segment in self.segments]
        starts = [n for n, name in enumerate(names) if name == "PID"]
        if len(starts) < 2:
            return [self]
        end = next((n for n in range(starts[-1], len(names)) if _is_resource(names[n])), len(names))
        before, after = self.segments[: starts[0]], self.segments[end:]
        return [
            replace(
                self, segments=(*before, *self.segments[first:last], *after), patients=len(starts)
            )
            for first, last in zip(starts, [*starts[1:], end], strict=True)
        ]


def is_hl7(text: str) -> bool:
    return any(_HEADER.match(line.lstrip(_PADDING)) for line in islice(lines_in(text), 50))


def messages_in(text: str) -> Iterator[Message]:
    """Raises FileError for a batch that is not whole."""
    marks, first_line = Separators(), 0
    segments: list[Segment] = []
    broken: list[str] = []
    run_on: list[str] = []
    in_batch: int | None = None  # Inside a batch, this counts its messages so far.
    for number, (first, *more) in _segment_lines(text):
        line = " ".join([first, *more])
        check_line(line)
        header = _HEADER.match(line)
        if segments and (header or line[:3] in ("BTS", "FTS")):
            yield Message(first_line, marks, tuple(segments), tuple(broken), run_on=tuple(run_on))
            segments, broken, run_on = [], [], []
        run_on += (each[:3] for each in more if each[3:4] == marks.field or _HEADER.match(each))
        if header:
            marks = Separators(header[2], *header[3][:4])
        name, *fields = line.split(marks.field)
        if name == "MSH" and header:
            first_line, segments = number, [Segment((name, marks.field, *fields))]
            in_batch = None if in_batch is None else in_batch + 1
        elif name == "MSH":
            raise FileError(f"has an MSH segment without its separators, on line {number}")
        elif name == "BHS":
            _check_batch(in_batch, None)
            in_batch = 0
        elif name == "BTS":
            _check_batch(in_batch, "".join(fields[:1]))
            in_batch = None
        elif segments and re.fullmatch(r"[A-Z][A-Z0-9]{2}", name):
            segments.append(Segment((name, *fields)))
        elif segments:
            broken.append(segments[-1][0])
    _check_batch(in_batch, None)
    if segments:
        ends_line = text.rstrip(_PADDING).endswith(("\r", "\n"))
        yield Message(first_line, marks, tuple(segments), tuple(broken), ends_line, tuple(run_on))


def _segment_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yields the lines of each segment, after the number of the first.

    Where a message's header ends in CR, so does each segment, and a line feed alone is only text.
    """
    first, header = 0, ""  # `header` has the name and separators of an MSH that ended in CR.
    lines: list[str] = []
    for number, whole in enumerate(lines_in(text), start=1):
        check_rows(number // 8)  # a message has several lines
        check_line(whole)
        line, has_cr = whole.strip(_PADDING + "\r\n"), "\r" in whole
        if lines and _follows_a_message(line, header, has_cr):
            yield first, lines
            lines = []
        # Inside a segment, a line such as "#4" may be the rest of an address.
        is_comment = line.startswith("#") and not (lines and (has_cr or header[3] in line))
        if line and not is_comment:
            if not lines:
                first = number
                if found := _HEADER.match(line):
                    header = found[0] if has_cr else ""
            lines.append(line)
        if lines and (has_cr or not header):
            yield first, lines
            lines = []
    if lines:
        yield first, lines


def _follows_a_message(line: str, header: str, has_cr: bool) -> bool:
    """Many files put a line feed between messages. A field's text cannot have their separators."""
    if found := _HEADER.match(line):
        return found[0][3:] == header[3:] and (has_cr or found[1] != "MSH")
    return bool(re.fullmatch(rf"[BF]TS{re.escape(header[3])}\d+", line))


def _check_batch(had: int | None, stated: str | None) -> None:
    if had is not None and stated is None:
        raise FileError("has a batch with no BTS segment at its end; it may be cut short")
    with suppress(ValueError):  # the count is optional
        if had is not None and had != int(stated or ""):
            raise FileError(f"has {had} messages in a batch whose BTS-1 says {int(stated or '')}")


def _is_resource(name: str) -> bool:
    return name == "RGS" or name.startswith("AI")
