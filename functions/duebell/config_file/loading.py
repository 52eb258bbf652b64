"""Reads duebell.toml, and refuses what is unknown or impossible by name."""

import hashlib
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from pydantic import TypeAdapter, ValidationError

from duebell.config.model import Config
from duebell.config.validation import FieldError, field_errors
from duebell.config_file.checks import check
from duebell.config_file.checks.live import allowed
from duebell.content.templates import TemplateError, variables_of
from duebell.domain.channels import CHANNELS, TRAITS
from duebell.domain.patients.locales import language_tag
from duebell.domain.providers.provider import Content
from duebell.domain.providers.vendors import VENDORS, vendor_named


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
        problems += field_errors(error)
    if problems:
        raise ConfigError("\n".join(f"{path}: {key}: {cause}" for key, cause in problems))
    if config.live.allow is None:
        return config
    allow = tuple(allowed(entry, config.country) for entry in config.live.allow)
    return replace(config, live=replace(config.live, allow=allow))


def digest(config: Config) -> str:
    """Equal for files that mean the same, whatever their comments and order."""
    return hashlib.sha256(msgspec.json.encode(config, order="sorted")).hexdigest()[:16]


def _reshape(document: dict[str, Any]) -> list[FieldError]:
    """Turns the file's shorthands into the one shape that Config has."""
    problems: list[FieldError] = []
    if isinstance(templates := document.get("templates"), dict):
        document["templates"] = {
            name: read_template(f"templates.{name}", table, problems)
            for name, table in templates.items()
        }
    channels = document.get("channels")
    for name, table in channels.items() if isinstance(channels, dict) else ():
        if isinstance(table, dict) and name in TRAITS:
            table |= {**TRAITS[name].defaults, **table}
            _name_vendor(name, table)
            _name_vendor(name, table.get("backup"))
    return problems


def _name_vendor(channel: str, table: object) -> None:
    if isinstance(table, dict) and (name := str(table.get("provider"))) in VENDORS:
        table["provider"] = name = vendor_named(name, channel)
        table.setdefault("rate", VENDORS[name].default_rate)


def read_template(
    key: str, table: object, problems: list[FieldError]
) -> dict[str, dict[str, Content]]:
    """By language and channel. What is wrong with it is added to `problems`."""
    if not isinstance(table, dict):
        problems.append(FieldError(key, "must be a table of email, sms, push and voice texts"))
        return {}
    default = {name: value for name, value in table.items() if name in CHANNELS}
    by_language = {"": _read_channels(key, default, problems)}
    for name in sorted(table.keys() - default.keys()):
        try:
            language, texts = language_tag(name), dict(table[name].items())
        except (ValueError, AttributeError):
            problems.append(
                FieldError(f"{key}.{name}", "is neither a channel nor a language's table")
            )
            continue
        by_language[language] = _read_channels(f"{key}.{name}", texts, problems)
        for channel in sorted(by_language[language].keys() - default.keys()):
            problems.append(FieldError(f"{key}.{channel}", f"is required, since {name} has one"))
    return by_language


def _read_channels(
    key: str, table: dict[str, object], problems: list[FieldError]
) -> dict[str, Content]:
    contents = {}
    for channel, value in table.items():
        try:
            contents[channel] = _read_content(channel, value)
        except TemplateError as fault:
            problems.append(FieldError(f"{key}.{channel}", str(fault)))
    return contents


def _read_content(channel: str, value: object) -> Content:
    if channel not in CHANNELS:
        raise TemplateError("is not a known key")
    parts, names = value if isinstance(value, dict) else {"text": value}, TRAITS[channel].parts
    if unknown := sorted(parts.keys() - names.keys()):
        raise TemplateError(f"{unknown[0]} is not a known key; it takes {', '.join(names)}")
    if missing := sorted(TRAITS[channel].required_parts - parts.keys()):
        raise TemplateError(f'needs a {missing[0]}, as in {channel} = {{ {missing[0]} = "…", … }}')
    if not all(isinstance(text, str) and text.strip() for text in parts.values()):
        raise TemplateError("must be text, and not empty")
    content = Content(**{names[name]: str(text) for name, text in parts.items()})
    variables_of(content)
    return content
