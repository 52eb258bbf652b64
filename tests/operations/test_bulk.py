from io import BytesIO

import pytest

from duebell.config.model import ChannelConfig, Location, Plan
from duebell.domain.providers.provider import (
    Content,
    InboundText,
)
from duebell.domain.reminders.plans import Step
from duebell.formats.csv_writer import csv_text
from duebell.formats.opt_out_list import OPT_OUT_COLUMNS, opt_out_rows
from tests.support.builders import LOST
from tests.support.clinic import numbered

CONFIG = {
    "channels": {"sms": ChannelConfig(provider="twilio")},
    "templates": {"t": {"": {"sms": Content("{{ start_time }}")}}},
    "plans": {"default": Plan(steps=(Step(before="2d", channels=("sms",), template="t"),))},
    "locations": {"north": Location(name="North"), "west": Location(timezone="America/Denver")},
}


@pytest.fixture
def clinic(open_clinic):
    clinic = open_clinic(config=CONFIG)
    for n in range(5):
        visit = {"kind": "appointment", "id": f"a-{n}", "recipient": f"p-{n}", "location": "north"}
        visit |= {"start": "2027-03-02T23:30", "phone": f"202-555-014{n}"}
        visit |= {3: {"phone": "", "location": "west"}, 4: {"start": "2027-03-03T00:30"}}.get(n, {})
        clinic.take([visit])
        clinic.wait(5)
    return clinic


def test_resolving_all_leaves_alone_what_the_operator_did_not_see(open_clinic):
    clinic = open_clinic()
    clinic.answer(LOST, LOST, LOST)
    clinic.add(*numbered(2))
    clinic.wait(10)
    seen = clinic.call("unknowns", channel="sms")
    clinic.add("later")
    clinic.wait(10)
    order = {"channel": "sms", "as": "resend", "before": seen["as_of"]}
    assert [clinic.call("resolve-all", **order)["resolved"] for _ in "12"] == [2, 0]
    clinic.wait(10)
    assert clinic.states() == {"sent": 2, "unknown": 1}


def test_opt_outs_go_out_and_come_back_in(clinic, open_clinic):
    clinic.tell(InboundText("1", "+12025550140", "STOP"))
    clinic.tell(InboundText("2", "+12025550199", "STOP"))  # nobody's, so known by its hash alone
    clinic.call("opt-out", recipient="p-3", channel="sms")
    rows = [r for p in ("named", "hashed") for r in clinic.call("export-opt-outs", part=p)["rows"]]
    text = csv_text([OPT_OUT_COLUMNS, *([r.get(c, "") for c in OPT_OUT_COLUMNS] for r in rows)])

    other = open_clinic(config=CONFIG)
    records = [row.record for row in opt_out_rows(BytesIO(text.encode()))]
    assert other.call("import-opt-outs", rows=records)["rejected"] == 0
    phones = {"a": "202-555-0140", "b": "202-555-0199", "p-3": "202-555-0143", "c": "202-555-0141"}
    other.take([{"kind": "recipient", "id": id, "phone": phone} for id, phone in phones.items()])
    blocked = [other.call("recipient", recipient=id)["blocked"].get("sms") for id in phones]
    assert blocked == ["stop", "stop", "opted-out", None]


def test_another_vendors_list():
    text = "Opt-outs to date\r\n\r\nName;Mobile Phone\r\nx;(202) 555-0143\r\n;\r\n".encode("utf-16")
    assert [(r.number, r.record) for r in opt_out_rows(BytesIO(text))] == [
        (4, {"phone": "(202) 555-0143"})
    ]


def test_every_phone_of_a_row_is_taken_unless_the_row_says_no():
    text = "Home Phone,Cell Phone,Opted Out\n1,2,Yes\n3,,5/4/2026\n4,5,No\n6,7,\n"
    assert [(r.number, r.record) for r in opt_out_rows(BytesIO(text.encode()))] == [
        (2, {"phone": "1"}),
        (2, {"phone": "2"}),
        (3, {"phone": "3"}),
        (5, None),
    ]


def test_a_chart_that_nobody_has_is_taken_with_a_warning(clinic):
    taken = clinic.call("import-opt-outs", rows=[{"recipient": "p-1"}, {"recipient": "7001"}])
    assert (taken["updated"], [each["index"] for each in taken["warnings"]]) == (2, [1])
