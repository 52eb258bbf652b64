import json

import pytest

from duebell.formats import rows as limits
from duebell.formats.rows import FileError
from tests.formats.reading import read, records


def test_a_mark_blank_lines_and_any_line_end():
    rows = read(b'\xef\xbb\xbf{"a": 1}\r\n\r\n  \n{"a": 2}')
    assert [(row.number, row.record) for row in rows] == [(1, {"a": 1}), (4, {"a": 2})]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (b'{"a": ', "not one JSON record"),
        (b"oops", "not one JSON record"),
        (b'{"a": NaN}', "NaN"),
        (b'{"a": 1e999}', "infinite"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b"[" * 20 + b"]" * 20, "nested"),
        (b"[" * 5000, "nested"),
        (b"x" * 50_000, "longer"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_line_costs_only_itself(line, fault):
    bad, good = read(line + b"\n{}\n")
    assert fault in bad.fault
    assert (good.number, good.record) == (2, {})


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_arrays_and_objects_however_they_are_laid_out(indent):
    both = [{"id": "a", "data": {"n": [{}]}}, {"id": "b"}]
    assert records(json.dumps(both, indent=indent)) == both
    assert records(json.dumps(both[0], indent=indent)) == both[:1]
    assert records("\n".join(json.dumps(each, indent=indent) for each in both)) == both


def test_a_bad_item_costs_only_itself():
    bad, good = read('[\n{"a": 1, "a": 2},\n{"a": 3}\n]')
    assert "twice" in bad.fault
    assert (good.number, good.record) == (2, {"a": 3})


@pytest.mark.parametrize(
    ("text", "cause"),
    [('[{"a": 1}, {"a"', "cut short"), ('[{"a": 1},\n oops]', "line 2"), ("", "empty")],
)
def test_a_broken_document_gives_no_row(text, cause):
    with pytest.raises(FileError, match=cause):
        read(text)


def test_a_long_record_keeps_its_id():
    [row] = read(json.dumps({"id": "a", "data": "x" * 10_000}))
    assert (row.record, row.fault) == ({"id": "a"}, limits.TOO_LONG)


@pytest.mark.parametrize("text", ["{}\n" * 3, "[{},{},{}]", "id,kind\na\nb\nc\n"])
def test_too_many_rows(text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(FileError, match="more than 2 rows"):
        read(text)
