"""Text is read in a known encoding, or refused. It is never guessed at."""

import pytest

from duebell.config.model import ImportConfig
from duebell.formats.rows import FileError
from tests.formats.reading import read, records

WINDOWS = ImportConfig(encoding="windows-1252")
CSV = "id,MRN,start,first_name\r\na,p,2027-03-04 14:30,José\r\nb,q,2027-03-04 15:00,Al\r\n"
JSON = '[\n{"first_name": "José"},\n{"first_name": "Al"}]'
JSON_LINES = '\n{"first_name": "José"}\n{"first_name": "Al"}\n'
HL7 = "MSH|^~\\&|||||20270301090000||ADT^A08|1|P|2.5\rPID|||p||Doe^José\rNTE|||Al\r"


def first_name(content, **changes):
    return records(content, **changes)[0]["first_name"]


@pytest.mark.parametrize("text", [CSV, JSON, JSON_LINES, HL7])
@pytest.mark.parametrize(
    ("stray", "cause"), [(b"\x92", "is not UTF-8 text"), (b"\0", "has a NUL character")]
)
def test_one_stray_byte_refuses_the_file_and_names_its_line(text, stray, cause):
    assert first_name(text) == "José"
    with pytest.raises(FileError, match=f"{cause}, on line 3"):
        read(text.encode().replace(b"Al", b"Al" + stray))


@pytest.mark.parametrize("text", [CSV, HL7])
@pytest.mark.parametrize(("name", "codec"), [("windows-1252", "cp1252"), ("utf-16be", "utf-16-be")])
def test_another_encoding_is_read_once_the_setting_names_it(text, name, codec):
    with pytest.raises(FileError, match=r"encoding = .* under \[import\]"):
        read(text.encode(codec))
    assert first_name(text.encode(codec), import_=ImportConfig(encoding=name)) == "José"


@pytest.mark.parametrize("text", [CSV, HL7])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("settings", [ImportConfig(), WINDOWS])
def test_a_byte_order_mark_overrules_the_setting(text, codec, settings):
    assert first_name(f"\ufeff{text}".encode(codec), import_=settings) == "José"


@pytest.mark.parametrize("text", [JSON, JSON_LINES])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig"])
def test_json_is_utf_8_whatever_the_setting(text, codec):
    assert first_name(text.encode(codec), import_=WINDOWS) == "José"


@pytest.mark.parametrize("text", [CSV, JSON_LINES, HL7])
def test_files_that_were_joined_keep_all_their_rows(text):
    assert records(text.encode("utf-8-sig") * 2) == records(text) * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a\n\x81", "not WINDOWS-1252 text, on line 2"),
        (CSV.encode("utf-16")[:-5], "not UTF-16-LE text, on line 3"),
    ],
)
def test_the_refusal_names_the_encoding_that_was_used(content, cause):
    with pytest.raises(FileError, match=cause):
        read(content, import_=WINDOWS)
