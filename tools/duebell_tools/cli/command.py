"""What every command has: `--config`, `--json`, and a way to call the deployment."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Concatenate

import typer

from duebell.config.model import Config
from duebell.config_file.loading import load_config
from duebell.domain.channels import Channel
from duebell.ports import T
from duebell_tools.cli.terminal import out, print_table
from duebell_tools.deployment import Deployment

app = typer.Typer(
    help="Patient reminders from your own AWS account: on time, once, never stale.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, records among them
)

DEFAULT_CONFIG = Path("duebell.toml")

# The deployment checks these, so that every way of asking gets the same answer.
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only count.")]
ChannelArgument = Annotated[Channel, typer.Argument(parser=str, metavar="CHANNEL")]
ChannelOption = Annotated[
    Channel | None, typer.Option(parser=str, metavar="TEXT", help="Default: every channel.")
]


_COMMON = [
    Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])
    for name, kind, default, option in (
        ("config", Path, DEFAULT_CONFIG, typer.Option(help="The deployment's duebell.toml.")),
        ("json", bool, False, typer.Option("--json", help="Print JSON.")),
    )
]


@dataclass
class Cli:
    config_path: Path
    json: bool

    @cached_property
    def config(self) -> Config:
        return load_config(self.config_path)

    @cached_property
    def call(self) -> Deployment:
        return Deployment(self.config)

    def show(self, result: object, text: str = "") -> None:
        """The result for programs, or the text for people."""
        print(json.dumps(result, default=asdict)) if self.json else out.print(text, soft_wrap=True)

    def show_rows(self, rows: Iterable[T], cells: Callable[[T], Mapping[str, object]]) -> None:
        """A JSON line each, or a table of those columns that some row has."""
        if self.json:
            for row in rows:
                self.show(row)
        elif found := [cells(row) for row in rows]:
            shown = [name for name in found[0] if any(row[name] for row in found)]
            print_table(shown, [[row[name] for name in shown] for row in found])
        else:
            out.print("Nothing to show.")


def command(function: Callable[Concatenate[Cli, ...], None]) -> None:
    """Adds a command of the function's name. The common options reach it as its first argument."""

    @wraps(function)
    def run(config: Path, json: bool, **options: object) -> None:
        function(Cli(config, json), **options)

    own = list(signature(function).parameters.values())[1:]
    vars(run)["__signature__"] = signature(function).replace(parameters=[*own, *_COMMON])
    run.__annotations__ = {each.name: each.annotation for each in (*own, *_COMMON)}
    app.command(function.__name__.strip("_").replace("_", "-"))(run)
