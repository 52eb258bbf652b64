"""Commands that reach no patient."""

import os
import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import typer
from rich.text import Text

from duebell_tools.cli.command import Cli, command
from duebell_tools.cli.terminal import coloured, err, out, print_table
from duebell_tools.deployment import CommandError
from duebell_tools.drill import Drill, DrillResult
from duebell_tools.local import LocalCloud, LocalCloudError, isolated, local_cloud, staff_accounts


@command
def local(
    cli: Cli,
    env_file: Annotated[
        Path, typer.Option(help="Where to write the variables that lead to it.")
    ] = Path("duebell.env"),
) -> None:
    """Run the whole stack on this machine, on an emulator, until interrupted."""
    accounts = staff_accounts(cli.config)
    try:
        env_file.write_text("")  # an earlier run's lines must not read as "ready"
    except OSError as error:
        raise CommandError(f"{env_file}: {error.strerror}") from None
    with suppress(KeyboardInterrupt), _started(cli.config_path) as cloud:
        env_file.write_text("".join(f"{key}={value}\n" for key, value in cloud.env.items()))
        out.print(f"The local cloud is up, and logs to {cloud.log}", soft_wrap=True)
        out.print(f"Its dashboard: {cloud.env['DUEBELL_CONSOLE_URL']}", soft_wrap=True)
        out.print(f"The staff app: {cloud.env['DUEBELL_STAFF_URL']}", soft_wrap=True)
        for email, role, sites, password in accounts:
            where = ", ".join(sites) or "every site"
            out.print(f"  {email}, password {password} ({role}, {where})", soft_wrap=True)
        out.print(f"In another terminal: set -a; . {env_file.resolve()}; set +a", soft_wrap=True)
        os.waitpid(cloud.pid, 0)
        raise LocalCloudError("the emulator has stopped")


@command
def drill(
    cli: Cli,
    local: Annotated[
        bool, typer.Option("--local", help="Start a local cloud for it, and stop it afterwards.")
    ] = False,
) -> None:
    """Rehearse an incident: 429s, dead letters, a redrive, and a check of the books."""
    with ExitStack() as stack:
        if local:
            cloud = stack.enter_context(_started(cli.config_path))
            stack.enter_context(patch.dict(os.environ, isolated(cloud.env), clear=True))
        result = _run_drill(cli)
    if cli.json:
        cli.show(result)
    else:
        counts = ("jobs", "dead_lettered", "slices", "sent", "expired", "twice")
        print_table([n.replace("_", "-") for n in counts], [[getattr(result, n) for n in counts]])
    if not result.passed:
        raise CommandError("\n".join(["the drill failed:", *result.faults]))
    if not cli.json:
        out.print("\nThe drill passed: the ledger agrees with what the sandbox got.", style="green")


def _run_drill(cli: Cli) -> DrillResult:
    began_at, phases = time.monotonic(), set()

    def progress(phase: str, states: Counter[str]) -> None:
        if phase not in phases:
            phases.add(phase)
            err.print(f"{time.monotonic() - began_at:3.0f} s  {phase}")
        status.update(Text("  ").join(coloured(s, f"{n} {s}") for s, n in sorted(states.items())))

    with err.status("Starting the drill") as status:
        return Drill(cli.call, progress).run()


@contextmanager
def _started(config: Path) -> Iterator[LocalCloud]:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # all of them clean up
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as stack:
        with err.status("Starting the local cloud"):
            cloud = stack.enter_context(local_cloud(config, err.print))
        try:
            yield cloud
        finally:
            with err.status("Stopping the local cloud"):
                stack.close()
