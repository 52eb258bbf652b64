"""Reads duebell.toml, and refuses what is unknown or impossible by name."""

import hashlib
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from pydantic import TypeAdapter, ValidationError

from duebell.config import Config
from duebell.config_checks import allowed, check
from duebell.config_templates import read_template
from duebell.validation import Problem, problems_in


class ConfigError(Exception):
    """Its text is ready to show: a line per problem, with the file, the key and the cause."""


def load_config(path: Path) -> Config:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    problems = _reshape(document)
    try:
        config = TypeAdapter(Config).validate_json(
            msgspec.json.encode(document), strict=True, extra="forbid"
        )
        problems += check(config)
    except ValidationError as error:
        problems += problems_in(error)
    if problems:
        raise ConfigError("\n".join(f"{path}: {key}: {cause}" for key, cause in problems))
    if config.live.allow is None:
        return config
    allow = tuple(allowed(entry, config.country) for entry in config.live.allow)
    return replace(config, live=replace(config.live, allow=allow))


def digest(config: Config) -> str:
    """Equal for files that mean the same, whatever their comments and order."""
    return hashlib.sha256(msgspec.json.encode(config, order="sorted")).hexdigest()[:16]


def _reshape(document: dict[str, Any]) -> list[Problem]:
    """Turns the file's shorthands into the one shape that Config has."""
    problems: list[Problem] = []
    if isinstance(templates := document.get("templates"), dict):
        document["templates"] = {
            name: read_template(f"templates.{name}", table, problems)
            for name, table in templates.items()
        }
    channels = document.get("channels")
    for channel in channels.values() if isinstance(channels, dict) else []:
        if isinstance(channel, dict) and channel.get("provider") in ("twilio", "aws-sms", "ses"):
            channel.setdefault("rate", 1)  # all that a new number or account is allowed
    return problems
