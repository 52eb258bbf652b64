from io import BytesIO

from duebell.config.model import Config, Location, Plan
from duebell.domain.providers.provider import Content
from duebell.formats.read import read_rows
from duebell.formats.records.parsing import parse_record
from tests.support.builders import NOW

HEADER = "appointment,recipient,start\n"
VISIT = {"kind": "appointment", "id": "a", "recipient": "p", "start": "2027-03-04T09:00"}


def config(**changes):
    text = Content("{{ first_name }} {{ fee }} {{ start_date }} {{ location }}")
    return Config(
        name="clinic",
        region="us-east-1",
        channels={},
        templates={"visit": {"": {"sms": text}, "es": {"sms": text}}},
        **{
            "locations": {"north": Location(name="North Clinic")},
            "plans": {"default": Plan(steps=())},
        }
        | changes,
    )


def read(content, **changes):
    content = content.encode() if isinstance(content, str) else content
    return list(read_rows(BytesIO(content), config(**changes), NOW))


def records(content, **changes):
    rows = read(content, **changes)
    assert [row.fault for row in rows] == [None] * len(rows)
    return [row.record for row in rows]


def parsed(record, *, is_patch=False, **changes):
    return parse_record(record, config(**changes), is_patch=is_patch)


def table(cells):
    """One visit, with these further cells by their headers."""
    cells = {"appointment": "a", "recipient": "p", "start": "2027-03-04 09:00"} | cells
    return "".join(",".join(f'"{c}"' for c in row) + "\n" for row in (cells, cells.values()))


def parsed_row(cells, **changes):
    [record] = records(table(cells), **changes)
    return parsed(record, **changes)
