"""The command that writes a new deployment's files."""

import json
import shlex
import sys
import time
import tomllib
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from duebell.config.model import ImportConfig
from duebell.config_file.loading import load_config
from duebell.formats.text import check_encoding
from duebell_tools.cli.command import DEFAULT_CONFIG, Cli, command
from duebell_tools.cli.reading import opened
from duebell_tools.deployment import CommandError
from duebell_tools.draft.settings import draft_settings
from duebell_tools.draft.starter import naming_the_site

_APP = '''"""The CDK app. `cdk deploy` reads duebell.toml, or the file given as `-c config=FILE`."""

from duebell_stacks.app import main

main()
'''


@command
def init(
    cli: Cli,
    export: Annotated[
        str | None,
        typer.Option("--from", metavar="FILE", help="Draft the settings that read this export."),
    ] = None,
    encoding: Annotated[
        str, typer.Option(help="The export's encoding, such as windows-1252.")
    ] = "utf-8",
) -> None:
    """Write a duebell.toml that reaches nobody, and what `cdk deploy` needs."""
    try:
        check_encoding(encoding)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--encoding") from None
    config = cli.config_path
    folder, python = config.parent, Path(sys.executable)
    if python.is_relative_to(folder.resolve()):  # so that the folder can be moved or cloned
        python = python.relative_to(folder.resolve())
    cdk: dict[str, object] = {"app": f"{shlex.quote(str(python))} app.py"}
    cdk |= {} if config.name == DEFAULT_CONFIG.name else {"context": {"config": config.name}}
    with resources.as_file(resources.files("duebell_tools") / "starter.toml") as starter:
        settings = starter.read_text("utf-8")
        if export:
            base = replace(load_config(starter), import_=ImportConfig(encoding=encoding))
            with opened(export) as source:
                drafted = draft_settings(source, base, time.time())
            if len(tomllib.loads(drafted).get("locations", ())) > 1:
                settings = naming_the_site(settings)
            settings += drafted
    files = {
        config: settings,
        folder / "app.py": _APP,
        folder / "cdk.json": json.dumps(cdk, indent=2) + "\n",
    }
    if taken := [str(path) for path in files if path.exists()]:
        raise CommandError(f"nothing was written, because this is already here: {', '.join(taken)}")
    try:
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise CommandError(f"{error.filename}: {error.strerror}") from None
    advice = "Try `duebell drill --local`."
    if export:
        advice = f"Set its timezone, check each guess, and run `duebell preview {export}`."
    advice = f"Put your clinic's name and phone in the templates. {advice}"
    written = list(map(str, files))
    cli.show({"written": written}, f"Wrote {', '.join(written)}. {advice}")
