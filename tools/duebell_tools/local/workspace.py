"""A temporary folder and a process group, neither of which outlives this process."""

import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from duebell_tools.local import reaper
from duebell_tools.local.prerequisites import LocalCloudError

_LOG_LINES_SHOWN = 25


@dataclass(frozen=True)
class Job:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def finish(self, *, timeout_s: float) -> None:
        try:
            status = self.process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            raise self.failure(f"took over {timeout_s:g} s") from None
        if status:
            raise self.failure("failed")

    def failure(self, what: str) -> LocalCloudError:
        """Quotes the log, which is about to be removed."""
        lines = self.log.read_text(errors="replace").strip().splitlines()
        return LocalCloudError("\n".join([f"{self.name} {what}:", *lines[-_LOG_LINES_SHOWN:]]))


@dataclass(frozen=True)
class Workspace:
    folder: Path
    group: int
    jobs: list[Job] = field(default_factory=list)

    def start(self, name: str, command: Sequence[str | Path], env: Mapping[str, str]) -> Job:
        log = self.folder / f"{name.replace(' ', '-')}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**env, "TMPDIR": str(self.folder)},
                stdin=DEVNULL,
                stdout=output,
                stderr=STDOUT,
                process_group=self.group,  # its descendants too: Node, and the Lambda workers
            )
        self.jobs.append(job := Job(name, process, log))
        return job


@contextmanager
def workspace() -> Iterator[Workspace]:
    # In a group of its own, the reaper is spared by Ctrl-C and by whatever kills our group.
    command = [sys.executable, "-I", "-S", reaper.__file__]
    jobs: list[Job] = []
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, process_group=0) as process:
        assert process.stdout
        try:
            folder = process.stdout.readline().rstrip("\n")
            if not folder:
                raise LocalCloudError("could not make a temporary folder")
            yield Workspace(Path(folder), process.pid, jobs)
        finally:
            process.communicate()  # closes its input; its output ends when all is cleaned up
            for job in jobs:
                job.process.wait()
