"""Three made-up visits for tomorrow, modelled on an export, for the local cloud."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import cycle

from duebell.config.model import Config
from duebell.content.templates import template_variables
from duebell.domain.schedule.source import Appointment
from duebell.formats.export import Export
from duebell.formats.records.models import stored_names
from duebell.formats.rows import Row
from duebell.intake.files.importer import Importer
from duebell_tools.preview import Preview
from duebell_tools.preview_store import PreviewStore

_PHONES = ("+12025550141", "+12025550142", "")  # fictional; the last patient is for the call list


def practice_visits(rows: Iterable[Row], config: Config, now: float) -> Iterator[dict[str, object]]:
    """Of a real visit, each keeps only its time of day, its site and zone, and its plan."""
    models, variables = _booked(rows, config, now), template_variables(config)
    for n, (phone, model) in enumerate(zip(_PHONES, cycle(models)), 1):
        tomorrow = datetime.fromtimestamp(now, model.zone).date() + timedelta(1)
        visit: dict[str, object] = {
            "kind": "appointment",
            "id": f"visit-{n}",
            "recipient": f"patient-{n}",
            "start": f"{tomorrow}T{datetime.fromtimestamp(model.start_at, model.zone):%H:%M}",
            "timezone": model.timezone,
            "location": model.location,
            "plan": model.plan,
            "phone": phone,
            # Made up, for the templates that need them.
            **dict.fromkeys(stored_names(config), f"Patient {n}"),
            **{name: name.upper() for name in variables & {"clinician"}},
            # A made-up type is in no list of [import.plans], so it is only a variable.
            "data": {n: n.upper() for n in (*json.loads(model.data), *variables & {"type"})},
        }
        yield {name: value for name, value in visit.items() if value}


def _booked(rows: Iterable[Row], config: Config, now: float) -> list[Appointment]:
    """The earliest that an import would take, in order."""
    store = PreviewStore()
    export = Export(rows, config, now, None)
    call = Preview(config, now, store).call
    list(Importer(call=call, export=export, on_problem=lambda _: None).import_rows())
    booked = (visit for visit in store.all(Appointment) if visit.state == "booked")
    return sorted(booked, key=lambda visit: (visit.start_at, visit.id))[: len(_PHONES)]
