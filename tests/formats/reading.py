from io import BytesIO

from duebell.config.model import Config, Location
from duebell.domain.providers.provider import Content
from duebell.formats.read import read_rows
from tests.support.builders import NOW

HEADER = "appointment,recipient,start\n"


def config(**changes):
    text = Content("{{ first_name }} {{ fee }} {{ start_date }} {{ location }}")
    return Config(
        name="clinic",
        region="us-east-1",
        channels={},
        templates={"visit": {"": {"sms": text}, "es": {"sms": text}}},
        locations={"north": Location(name="North Clinic")},
        **changes,
    )


def read(content, **changes):
    content = content.encode() if isinstance(content, str) else content
    return list(read_rows(BytesIO(content), config(**changes), NOW))


def records(content, **changes):
    rows = read(content, **changes)
    assert [row.fault for row in rows] == [None] * len(rows)
    return [row.record for row in rows]
