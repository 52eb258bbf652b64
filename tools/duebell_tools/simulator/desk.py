"""The front desk of a bad day: it books, moves and cancels, and exports come out of order."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from random import Random
from typing import Any

from duebell.config.model import Plan
from duebell.domain.addresses import Channel
from duebell.domain.plans import Step
from duebell.domain.record import utc
from duebell.intake.formats.rows import Row
from duebell.intake.importer import Importer, SnapshotRefused
from duebell.operations.base import Refusal
from duebell_tools.simulator.cloud import Cloud, NoAnswer
from duebell_tools.simulator.people import CANARY, PATIENTS, details_of

_VISITS = ["a-0", "a-1", "a-2"]


def plan_for(channels: list[Channel]) -> Plan:
    """Steps that fall within the day, each falling back to the other channel if there is one."""
    return Plan(
        steps=(
            Step(before="24h5m", channels=tuple(channels), template="visit"),
            Step(before="24h", channels=tuple(reversed(channels)), template="visit"),
        )
    )


@dataclass
class Version:
    """What the clinic said of an appointment or a series."""

    record: dict[str, Any]
    updated_at: float
    asked_at: float = math.inf
    confirmed_at: float = math.inf


@dataclass
class Desk:
    cloud: Cloud
    random: Random
    versions: dict[str, list[Version]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._began_at = int(self.cloud.now)

    def book(self) -> None:
        """Few times and few patients, so that a visit often moves back to where it was."""
        random = self.random
        record = {
            "kind": "appointment",
            "id": random.choice(_VISITS),
            "recipient": random.choice(PATIENTS[:2]),
            "start": utc(self._began_at + 24 * 3600 + random.choice([100, 400])),
            "status": random.choice(["booked"] * 4 + ["cancelled"]),
            "data": {"name": CANARY},
        }
        self._say(record)

    def prescribe(self) -> None:
        random = self.random
        record = {
            "kind": "series",
            "id": "s-0",
            "recipient": PATIENTS[2],
            "channel": next(iter(self.cloud.config.channels)),
            "template": "visit",
            "start": utc(self._began_at + 120),
            "rrule": f"FREQ=MINUTELY;COUNT=3;INTERVAL={random.randint(1, 2)}",
            "status": random.choice(["booked"] * 3 + ["cancelled"]),
            "data": {"name": CANARY},
        }
        self._say(record)

    def snapshot(self) -> None:
        """An export of two other visits, between which all of ours have vanished."""
        base = {"kind": "appointment", "recipient": PATIENTS[3], "data": {"name": CANARY}}
        base |= details_of(PATIENTS[3])
        starts = {"first": utc(self.cloud.now + 1000), "last": utc(self._began_at + 9 * 86_400)}
        rows = [Row(1, base | {"id": id, "start": start}) for id, start in starts.items()]
        now = self.cloud.now
        importer = Importer(
            call=self.cloud.dispatch, on_rejected=lambda _: None, as_of=now, catch_up=False
        )
        for id in _VISITS:  # it may miss one that the index does not show yet: never "confirmed"
            self.versions.setdefault(id, []).append(Version({"status": "cancelled"}, now, now))
        try:
            list(importer.import_rows(rows))
            importer.cancel_vanished(force=True)
        except (NoAnswer, Refusal, SnapshotRefused):
            return

    def _say(self, record: dict[str, Any]) -> None:
        cloud = self.cloud
        version = Version(record, updated_at=cloud.now + self.random.random())
        self.versions.setdefault(record["id"], []).append(version)
        cloud.kernel.sleep(self.random.choice([0, 0, 60]) * self.random.random())  # on its way
        version.asked_at = cloud.now
        stamp = datetime.fromtimestamp(version.updated_at, UTC).isoformat()
        patient = {
            "kind": "recipient",
            "id": record["recipient"],
            **details_of(record["recipient"]),
        }
        result = cloud.call("import", records=[patient, record | {"updated_at": stamp}])
        if result and "error" not in result:
            version.confirmed_at = cloud.now

    def possible_at(self, id: str, at: float) -> list[dict[str, Any]]:
        """What may have stood then: the latest that was confirmed, or a later one under way."""
        versions = self.versions.get(id, [])
        settled = max((v.updated_at for v in versions if v.confirmed_at < at), default=0)
        return [v.record for v in versions if v.updated_at >= settled and v.asked_at <= at]
