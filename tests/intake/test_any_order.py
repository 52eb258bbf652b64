"""The same inputs, with the same times, give one schedule in any order and with any repeats."""

from datetime import datetime
from functools import partial
from io import BytesIO
from random import Random

import pytest

from duebell.config_file.loading import load_config
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import utc
from duebell.domain.schedule.source import Appointment
from duebell.formats.dating import Dating
from duebell.formats.export import Export
from duebell.formats.read import read_rows
from duebell.formats.records.notes import FileNotes, RowNotes
from duebell.intake.files.importer import Importer
from duebell.intake.files.snapshot import apply_snapshot
from duebell.intake.operations import Import
from duebell.operations.dispatcher import Dispatcher
from duebell_tools.simulator.offline import StillRuntime, offline
from duebell_tools.simulator.store import MemoryStore
from tests.support.builders import NOW
from tests.support.hl7 import pid, siu
from tests.support.office import HOUR, PLAN, TOML

PHONES = ["+12025550141", "+12025550142", "+12025550143"]
STARTS = ["2027-03-08T09:00", "2027-03-08T14:30", "2027-03-09T11:00"]
EDGES = [f"{s}{d},x,2027-03-{d} 09:00,{s},,Booked," for s in ("east", "west") for d in ("05", 20)]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    (path := tmp_path_factory.mktemp("clinic") / "duebell.toml").write_text(TOML + PLAN)
    return load_config(path)


def any_visit(random):
    return {
        "recipient": random.choice("ppq"),
        "start": random.choice(STARTS),
        "location": random.choice(["east", "east", "west"]),
        "status": random.choice(["booked", "booked", "booked", "cancelled"]),
        "phone": random.choice(PHONES),
    }


def send_file(text, arrived_at, as_of, is_snapshot, call):
    config = call.deps.config
    rows = read_rows(BytesIO(text.encode()), config, arrived_at)
    export = Export(rows, config, arrived_at, as_of)
    importer = Importer(call=call, export=export, on_problem=lambda _: None)
    list(importer.import_rows())
    if is_snapshot:
        apply_snapshot(importer, force=True)


def send_call(record, is_patch, arrived_at, call):
    notes = FileNotes(Dating.of_call(arrived_at), rows={0: RowNotes(is_patch=is_patch)})
    call(Import(records=[record], file=notes, direct=True))


def any_file(random, at):
    dating = random.choice(["none", "as-of", "updated_at"])
    lines = [*EDGES]
    for id in random.sample("ab", random.randint(0, 2)):
        visit = any_visit(random) | random.choice(
            [{}, {}, {}, {"status": "Bumped"}, {"location": "?"}]
        )
        changed = utc(at - random.randint(0, 9) * HOUR) if dating == "updated_at" else ""
        cells = (visit[name] for name in ("recipient", "start", "location", "phone", "status"))
        lines.append(",".join([id, *cells, changed]))
    text = (
        "appointment,recipient,start,location,phone,status,updated_at\n" + "\n".join(lines) + "\n"
    )
    return partial(
        send_file, text, at + 600, at if dating == "as-of" else None, random.random() < 0.4
    )


def any_message(random, at, zone):
    visit, event = any_visit(random), random.choice(["S12", "S13", "S14", "S14", "S15"])
    start = visit["start"].translate(dict.fromkeys(map(ord, "-T:")))
    is_whole = event == "S12" or random.random() < 0.3
    text = siu(
        event,
        start if event != "S15" and (event != "S14" or is_whole) else "",
        id=random.choice("ab"),
        site=visit["location"] if is_whole or random.random() < 0.3 else "",
        who=pid(visit["recipient"], visit["phone"]) if is_whole else "",
        at=f"{datetime.fromtimestamp(at, zone):%Y%m%d%H%M%S}",
    )
    return partial(send_file, text, at + 5, None, False)


def any_call(random, at):
    visit, is_patch = any_visit(random), random.random() < 0.5
    if is_patch:
        visit = dict(random.sample(sorted(visit.items() - {("phone", visit["phone"])}), 2))
    dated = random.choice([{}, {"updated_at": utc(at)}])
    record = {"kind": "appointment", "id": random.choice("ab")} | visit | dated
    return partial(send_call, record, is_patch, at + 1)


def schedule_after(config, inputs):
    runtime = StillRuntime(NOW)
    store = MemoryStore(runtime.now)
    call = Dispatcher(offline(config, runtime, store), "act")
    for send in inputs:
        send(call)
    visits = {
        visit.id: (visit.state, visit.doubt and visit.doubt.reason)
        + ((visit.recipient, visit.start_at, visit.location) if visit.plan else ())
        + tuple(sorted(step.id for step in visit.steps))
        for visit in store.all(Appointment)
    }
    needed = {visit.recipient for visit in store.all(Appointment) if visit.state == "booked"}
    people = {p.reference: p.addresses for p in store.all(Recipient) if p.reference in needed}
    return visits, people


@pytest.mark.parametrize("seed", range(150))
def test_order_and_repeats_make_no_difference(config, seed):
    random = Random(seed)
    makers = [any_file, any_file, partial(any_message, zone=config.zone), any_call]
    times = sorted(random.sample(range(1, 72), random.randint(3, 7)))
    inputs = [random.choice(makers)(random, NOW - hours * HOUR) for hours in times]
    expected = schedule_after(config, inputs)
    for _ in range(3):
        repeated = inputs + random.choices(inputs, k=random.randint(0, 3))
        assert schedule_after(config, random.sample(repeated, len(repeated))) == expected
