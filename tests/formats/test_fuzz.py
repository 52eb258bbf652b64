"""Whatever goes in, only rows or a FileFault come out."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from duebell.formats.rows import FileError
from duebell.formats.tables.shown import shown
from tests.formats.reading import read

PIECES = [*',;"\n\r\t :/-.+{}[]T0\0é²٣', "2027", "03", "25", "9", "PM", "Mar", "Thu", "46450", "Z"]
OPENINGS = ["", "appointment,recipient,date,time\na,p,", "kind,id,send_at\n,a,", "{", "[", "PK\3\4"]
KEYS = ["id", "entry", "resource", "participant", "actor", "reference", "contained", "telecom"]
TYPES = st.sampled_from(["Appointment", "Patient", "Bundle", "Location"])

values = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "#", "Patient/p"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.fixed_dictionaries({"resourceType": TYPES}, optional=dict.fromkeys(KEYS, inner))
    ),
    max_leaves=8,
)
texts = st.tuples(st.sampled_from(OPENINGS), st.lists(st.sampled_from(PIECES)).map("".join))


@given(texts.map("".join) | values.map(json.dumps) | st.binary())
def test_any_file(content):
    with suppress(FileError):
        for row in read(content):
            assert len(json.dumps(row.record, allow_nan=False)) <= 10_000


@given(st.floats() | st.integers(-(10**20), 10**20), st.text('0#,.%"-;[]\\E+ '))
def test_any_number_format(value, number_format):
    shown(value, number_format)
