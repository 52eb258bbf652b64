"""The record system's own word that a visit is confirmed."""

import pytest

from duebell.config.model import ImportConfig
from tests.formats.reading import VISIT, parsed, parsed_row, records
from tests.support.hl7 import message, segment


@pytest.mark.parametrize(
    ("word", "statuses", "is_confirmed"),
    [
        ("Confirmed", {}, True),
        ("Scheduled", {}, False),
        ("Unconfirmed", {}, False),
        ("CNF", {"confirmed": ("cnf",)}, True),
        ("Confirmed", {"booked": ("Confirmed",)}, False),
    ],
)
def test_a_status_word_confirms_in_every_format(word, statuses, is_confirmed):
    settings = {"import_": ImportConfig(statuses=statuses)}
    [sent] = records(message("SIU^S14", segment("SCH", f2="a", f25=word)), **settings)
    for record, _, _ in (
        parsed(VISIT | {"status": word}, **settings),
        parsed_row({"Status": word}, **settings),
        parsed(sent, is_patch=True, **settings),
    ):
        assert (record.status, record.is_confirmed) == ("booked", is_confirmed)
