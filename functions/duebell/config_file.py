"""Reads duebell.toml, and refuses what is unknown or impossible by name."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import msgspec
from pydantic import TypeAdapter, ValidationError

from duebell.config import ChannelConfig, Config
from duebell.domain.limits import MAX_RATE
from duebell.domain.quiet_hours import QuietHours
from duebell.validation import Problem, problems_in

_LOOPBACK = re.compile(r"localhost|::1|127(\.\d{1,3}){3}")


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
    try:
        config = TypeAdapter(Config).validate_json(
            msgspec.json.encode(document), strict=True, extra="forbid"
        )
        problems = list(_check(config))
    except ValidationError as error:
        problems = problems_in(error)
    if problems:
        raise ConfigError("\n".join(f"{path}: {key}: {cause}" for key, cause in problems))
    return config


def _check(config: Config) -> Iterator[Problem]:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,31}", config.name):
        yield Problem("name", "must be 1 to 32 lower-case letters, digits or hyphens")
    if not re.fullmatch(r"[a-z]{2,4}(-[a-z]+)+-\d", config.region):
        yield Problem("region", "must be an AWS region, such as us-east-1")
    if config.timezone not in available_timezones():
        yield Problem("timezone", "must be an IANA time zone, such as America/Chicago")
    if not re.fullmatch(r"[A-Z]{2}", config.country):
        yield Problem("country", "must be a two-letter country code, such as US")
    try:
        QuietHours.parse(config.quiet_hours)
    except ValueError as error:
        yield Problem("quiet_hours", str(error))
    if not config.channels:
        yield Problem("channels", "needs at least one of email, sms and push")
    for name, channel in config.channels.items():
        for key, cause in _check_channel(channel):
            yield Problem(f"channels.{name}.{key}", cause)


def _check_channel(channel: ChannelConfig) -> Iterator[Problem]:
    if not 0.01 <= channel.rate <= MAX_RATE:
        yield Problem("rate", f"must be from 0.01 to {MAX_RATE} a second")
    if channel.concurrency is not None and not 2 <= channel.concurrency <= 1000:
        yield Problem("concurrency", "must be from 2 to 1000")
    if not 1 <= channel.attempts <= 100:
        yield Problem("attempts", "must be from 1 to 100")
    if channel.secret is not None and not re.fullmatch(r"[\w/+=.@-]{1,512}", channel.secret):
        yield Problem("secret", "must be a name in Secrets Manager, such as duebell/sms")
    if channel.url is None:
        if channel.provider == "webhook":
            yield Problem("url", "is required for the webhook provider")
    elif cause := _url_fault(channel.url):
        yield Problem("url", cause)


def _url_fault(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        return "is not a URL"
    if not host or re.search(r"[\s\\]", url):
        return "is not a URL"
    if "@" in parts.netloc:
        return "must not hold a user or password; put the token in `secret`"
    if parts.scheme == "https" or (parts.scheme == "http" and _LOOPBACK.fullmatch(host)):
        return None
    return "must be https; http is only for loopback"
