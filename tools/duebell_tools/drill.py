"""Rehearses an incident on the real queues and functions, and checks the books afterwards."""

import secrets
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

from duebell.domain.record import utc
from duebell.operations.channels import RedriveProgress, RedriveView, StartRedrive
from duebell.operations.drill import DrillCheck, DrillJobs, DrillOutcome, SandboxRefuse
from duebell.operations.status import Status
from duebell_tools.deployment import CommandError, Deployment

JOBS = 100
DOOMED = 18  # these meet the 429s; every third of them will expire in the DLQ
SLICE = 2
_STUCK_AFTER_S = 300


@dataclass(frozen=True)
class DrillResult:
    passed: bool
    jobs: int
    dead_lettered: int
    sent: int
    expired: int
    twice: int
    slices: int
    faults: list[str]


class Drill:
    def __init__(self, call: Deployment, progress: Callable[[str, Counter[str]], None]) -> None:
        self._call, self._progress = call, progress
        self._channels = call.config.channels
        run, channels = secrets.token_hex(4), cycle(self._channels)
        self._channel_of = {f"drill-{run}-{n:02}": next(channels) for n in range(JOBS)}
        self._ids = list(self._channel_of)
        self._expiring = set(self._ids[: DOOMED // 3])
        self._jobs: dict[str, DrillOutcome] = {}

    def run(self) -> DrillResult:
        self._check_preconditions()
        doomed, rest = self._ids[:DOOMED], self._ids[DOOMED:]
        # Time enough for each to meet its 429, at one probe per closed gate.
        slowest_s = max(1.5, *(1 / channel.rate for channel in self._channels.values()))
        deadline = time.time() + 25 + slowest_s * DOOMED / len(self._channels)
        try:
            self._refuse_for(_STUCK_AFTER_S)
            self._submit(doomed, deadline)
            self._wait("The provider answers 429", lambda: not self._under_way())
        finally:
            self._refuse_for(0)
        self._submit(rest, deadline)
        self._wait("The provider has recovered", lambda: not self._under_way())
        self._wait("Some dead letters pass their deadline", lambda: time.time() > deadline + 1)
        for channel in self._channels:
            self._call(StartRedrive(channel=channel, slice=SLICE))
        self._wait(
            f"Redriving in slices of {SLICE}",
            lambda: all(run.state != "running" for run in self._redrives()),
        )
        return self._audit()

    def _check_preconditions(self) -> None:
        self._call(DrillJobs(records=[]))  # the deployment refuses unless all is sandbox
        for name, channel in self._call(Status()).channels.items():
            if channel.paused:
                raise CommandError(f"{name} is paused; resume it before the drill")

    def _refuse_for(self, seconds: float) -> None:
        for channel in self._channels:
            self._call(SandboxRefuse(channel=channel, seconds=seconds))

    def _submit(self, ids: list[str], deadline: float) -> None:
        records: list[object] = [
            {"id": id, "recipient": id, "channel": self._channel_of[id], "template": "drill"}
            | {"expires_at": utc(deadline if id in self._expiring else deadline + 3600)}
            for id in ids
        ]
        if rejections := self._call(DrillJobs(records=records)).rejections:
            raise CommandError(f"the drill's jobs were rejected: {rejections[0].cause}")

    def _wait(self, phase: str, done: Callable[[], bool]) -> None:
        """Gives up only when nothing has moved for a long time."""
        states, moved_at = self._read_states(), time.monotonic()
        while not done():
            self._progress(phase, states)
            if time.monotonic() - moved_at > _STUCK_AFTER_S:
                raise CommandError(f"the drill is stuck at: {phase}; see `duebell status`")
            time.sleep(1)
            if (now := self._read_states()) != states:
                states, moved_at = now, time.monotonic()
        self._progress(phase, self._read_states())

    def _read_states(self) -> Counter[str]:
        self._jobs = self._call(DrillCheck(ids=self._ids))
        return Counter(job.state for job in self._jobs.values())

    def _under_way(self) -> bool:
        return any(j.state in ("scheduled", "queued", "sending") for j in self._jobs.values())

    def _redrives(self) -> list[RedriveView]:
        return [self._call(RedriveProgress(channel=name)) for name in self._channels]

    def _audit(self) -> DrillResult:
        return audit(self._jobs, self._expiring, sum(run.slices for run in self._redrives()))


def audit(jobs: dict[str, DrillOutcome], expiring: set[str], slices: int) -> DrillResult:
    """Holds the ledger against the plan, and against what the sandbox itself received."""
    faults = [] if len(jobs) == JOBS else [f"the ledger has {len(jobs)} of {JOBS} jobs"]
    for id, job in sorted(jobs.items()):
        state, deliveries = ("expired", 0) if id in expiring else ("sent", 1)
        if (job.state, job.deliveries) != (state, deliveries):
            faults.append(
                f"{id} is {job.state} with {job.deliveries} deliveries;"
                f" it should be {state} with {deliveries}"
            )
    ends_of_dead = Counter[str](job.state for job in jobs.values() if job.was_dead)
    faults += [
        f"no dead letter ended {end}" for end in ("sent", "expired") if not ends_of_dead[end]
    ]
    states = Counter[str](job.state for job in jobs.values())
    return DrillResult(
        passed=not faults,
        jobs=len(jobs),
        dead_lettered=ends_of_dead.total(),
        sent=states["sent"],
        expired=states["expired"],
        twice=sum(job.deliveries > 1 for job in jobs.values()),
        slices=slices,
        faults=faults,
    )
