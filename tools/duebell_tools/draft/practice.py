"""Prints three made-up visits for tomorrow, modelled on an export, for the local cloud."""

import json
import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path
from typing import Annotated

import typer

from duebell.config.loading import ConfigError, load_config
from duebell.config.model import Config
from duebell.domain.source import Appointment
from duebell.intake.export import Export
from duebell.intake.formats.read import read_rows
from duebell.intake.formats.rows import Row
from duebell.intake.importer import Importer
from duebell_tools.cli.command import DEFAULT_CONFIG
from duebell_tools.cli.files import FileArgument
from duebell_tools.cli.reading import opened
from duebell_tools.cli.terminal import print_error
from duebell_tools.deployment import CommandError
from duebell_tools.preview import Preview
from duebell_tools.simulator.store import MemoryStore

_PHONES = ("+12025550141", "+12025550142", "")  # fictional; the last patient is for the call list


def practice_visits(rows: Iterable[Row], config: Config, now: float) -> Iterator[dict[str, str]]:
    """Of a real visit, each keeps only its time of day, its site and zone, and its plan."""
    models = _booked(rows, config, now)
    for n, (phone, model) in enumerate(zip(_PHONES, cycle(models)), 1):
        tomorrow = datetime.fromtimestamp(now, model.zone).date() + timedelta(1)
        visit = {
            "kind": "appointment",
            "id": f"visit-{n}",
            "recipient": f"patient-{n}",
            "start": f"{tomorrow}T{datetime.fromtimestamp(model.start_at, model.zone):%H:%M}",
            "timezone": model.timezone,
            "location": model.location,
            "plan": model.plan,
            "phone": phone,
        }
        yield {name: value for name, value in visit.items() if value}


def _booked(rows: Iterable[Row], config: Config, now: float) -> list[Appointment]:
    """The earliest that an import would take, in order."""
    store = MemoryStore()
    export = Export(rows, config, now, None)
    call = Preview(config, now, store).call
    list(Importer(call=call, export=export, on_problem=lambda _: None).import_rows())
    booked = (visit for visit in store.all(Appointment) if visit.state == "booked")
    return sorted(booked, key=lambda visit: (visit.start_at, visit.id))[: len(_PHONES)]


app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)  # they would print records


@app.command(help=__doc__)
def practice(
    file: FileArgument,
    config: Annotated[Path, typer.Option(help="The duebell.toml that reads it.")] = DEFAULT_CONFIG,
) -> None:
    try:
        settings, now = load_config(config), time.time()
        with opened(file) as source:
            visits = list(practice_visits(read_rows(source, settings, now), settings, now))
        if not visits:
            raise CommandError(f"{file}: no booked visit was read; `duebell preview` says why")
    except (ConfigError, CommandError) as error:
        print_error(str(error))
        raise typer.Exit(1) from None
    for visit in visits:
        print(json.dumps(visit))


if __name__ == "__main__":
    app()
