from io import BytesIO

import pytest

from duebell_tools.json_lines import read_json_lines


def test_a_mark_blank_lines_and_any_line_end():
    rows = read_json_lines(BytesIO(b'\xef\xbb\xbf{"a": 1}\r\n\r\n  \n{"a": 2}'))
    assert [(row.number, row.record) for row in rows] == [(1, {"a": 1}), (4, {"a": 2})]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (b'{"a": ', "not one JSON record"),
        (b'{"a": "\xe9"}', "not UTF-8"),
        (b'{"a": NaN}', "NaN"),
        (b'{"a": 1, "a": 2}', "twice"),
        (b"[" * 20 + b"]" * 20, "nested"),
        (b"[" * 5000, "nested"),
        (b"x" * 50_000, "longer"),
    ],
)
def test_a_bad_line_costs_only_itself(line, fault):
    bad, good = read_json_lines(BytesIO(line + b"\n{}\n"))
    assert fault in bad.fault
    assert (good.number, good.record) == (2, {})
