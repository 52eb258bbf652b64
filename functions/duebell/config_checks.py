"""What duebell.toml must hold to, beyond its keys and their types."""

import re
from collections.abc import Callable, Iterator
from email.utils import parseaddr
from urllib.parse import urlsplit

import phonenumbers

from duebell import addresses
from duebell.config import Channel, ChannelConfig, Config
from duebell.domain.limits import MAX_RATE
from duebell.domain.plans import Step, parse_duration
from duebell.domain.quiet_hours import QuietHours
from duebell.locales import language_tag, zone_name
from duebell.templates import variables_of
from duebell.validation import Problem

_LOOPBACK = re.compile(r"localhost|::1|127(\.\d{1,3}){3}")
_MOST_STEPS = 20
_COLUMNS = {
    *("appointment", "recipient", "start", "date", "time", "timezone", "location", "plan"),
    *("status", "updated_at", "phone", "email", "push_token", "language"),
    *("id", "kind", "channel", "template", "send_at", "expires_at", "rrule"),
}
_CHANNEL_OF = {"twilio": "sms", "aws-sms": "sms", "ses": "email", "fcm": "push"}
_SECRET_NAME = re.compile(r"[\w/+=.@-]{1,512}")
_REQUIRED = {
    "webhook": ("url",),
    "twilio": ("secret",),
    "aws-sms": ("from_",),
    "ses": ("from_",),
    "fcm": ("secret",),
}


def check(config: Config) -> Iterator[Problem]:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,31}", config.name):
        yield Problem("name", "must be 1 to 32 lower-case letters, digits or hyphens")
    if not re.fullmatch(r"[a-z]{2,4}(-[a-z]+)+-\d", config.region):
        yield Problem("region", "must be an AWS region, such as us-east-1")
    yield from _check_zone("timezone", config.timezone)
    if config.country not in phonenumbers.SUPPORTED_REGIONS:
        yield Problem("country", "must be a two-letter country code, such as US")
    yield from _fault_in("quiet_hours", QuietHours.parse, config.quiet_hours)
    yield from _check_schedule(config)
    yield from _check_going_live(config)
    if not config.channels:
        yield Problem("channels", "needs at least one of email, sms and push")
    for name, channel in config.channels.items():
        for key, cause in (*_check_channel(channel), *_check_provider(name, channel)):
            yield Problem(f"channels.{name}.{key}", cause)


def _check_schedule(config: Config) -> Iterator[Problem]:
    yield from _fault_in("language", language_tag, config.language)
    for name, location in config.locations.items():
        if not re.fullmatch(r"[\w.:-]{1,64}", name, re.ASCII):
            yield Problem(f"locations.{name}", "must be named with A-Z a-z 0-9 . _ : -")
        yield from _check_zone(f"locations.{name}.timezone", location.timezone or config.timezone)
    for name, plan in config.plans.items():
        if len(plan.steps) > _MOST_STEPS:
            yield Problem(f"plans.{name}.steps", f"must be {_MOST_STEPS} at most")
        for n, step in enumerate(plan.steps):
            for key, cause in _check_step(config, step):
                yield Problem(f"plans.{name}.steps.{n}.{key}", cause)
    for name in sorted(config.import_.columns.keys() - _COLUMNS - _template_variables(config)):
        yield Problem(
            f"import.columns.{name}", "is neither a column of ours nor used by a template"
        )
    if config.fhir.secret is not None and not _SECRET_NAME.fullmatch(config.fhir.secret):
        yield Problem("fhir.secret", "must be a name in Secrets Manager, such as duebell/fhir")
    if config.import_.expect_every:
        yield from _fault_in("import.expect_every", parse_duration, config.import_.expect_every)


def _check_going_live(config: Config) -> Iterator[Problem]:
    for n, entry in enumerate(config.live.allow or ()):
        yield from _fault_in(f"live.allow.{n}", lambda text: allowed(text, config.country), entry)
    for name in sorted(set(config.live.locations or ()) - config.locations.keys()):
        yield Problem("live.locations", f"there is no [locations.{name}]")
    for key, days in vars(config.retention).items():
        if not 1 <= days <= (most := {"dlq_days": 14, "backups_days": 35}.get(key, 3653)):
            yield Problem(f"retention.{key}", f"must be from 1 to {most}")
    for key, ids in vars(config.vpc).items() if config.vpc else ():
        prefix = "subnet" if key == "subnets" else "sg"
        if not ids or not all(re.fullmatch(f"{prefix}-[0-9a-f]+", id) for id in ids):
            yield Problem(f"vpc.{key}", f"must be one or more ids, such as {prefix}-0a1b2c3d")


def allowed(entry: str, country: str) -> str:
    """An address as duebell keeps it, or else a recipient's reference."""
    if "@" in entry:
        return addresses.email(entry).lower()
    looks_like_a_phone = re.fullmatch(r"\+.*|.*[ (].*|\d{3}[.-]\d{3}[.-]\d{4}", entry)
    return addresses.phone(entry, country) if looks_like_a_phone else entry


def _check_step(config: Config, step: Step) -> Iterator[Problem]:
    yield from _fault_in("before", parse_duration, step.before)
    if not re.fullmatch(r"[\w.:-]{1,128}", step.template, re.ASCII):
        yield Problem("template", "must be 1 to 128 of A-Z a-z 0-9 . _ : -")
    if not step.channels or len(set(step.channels)) < len(step.channels):
        yield Problem("channels", "must name one or more channels, each once")
    texts = config.templates.get(step.template, {}).get("", {})
    for channel in step.channels:
        if channel not in config.channels:
            yield Problem("channels", f"there is no [channels.{channel}]")
        elif config.channels[channel].needs_text and channel not in texts:
            yield Problem(
                "template", f"there is no {channel} text under [templates.{step.template}]"
            )


def _template_variables(config: Config) -> set[str]:
    texts = (
        t
        for by_language in config.templates.values()
        for ts in by_language.values()
        for t in ts.values()
    )
    return {name for text in texts for name in variables_of(text)}


def _fault_in(key: str, parse: Callable[[str], object], text: str) -> Iterator[Problem]:
    try:
        parse(text)
    except ValueError as error:
        yield Problem(key, str(error))


def _check_channel(channel: ChannelConfig) -> Iterator[Problem]:
    if not 0.01 <= channel.rate <= MAX_RATE:
        yield Problem("rate", f"must be from 0.01 to {MAX_RATE} a second")
    if channel.concurrency is not None and not 2 <= channel.concurrency <= 1000:
        yield Problem("concurrency", "must be from 2 to 1000")
    if not 1 <= channel.attempts <= 100:
        yield Problem("attempts", "must be from 1 to 100")
    if channel.daily_limit is not None and channel.daily_limit < 1:
        yield Problem("daily_limit", "must be 1 or more")
    if not 1 <= channel.address_daily_limit <= 10_000:
        yield Problem("address_daily_limit", "must be from 1 to 10000")
    if not 0 <= channel.auto_redrive <= 10:
        yield Problem("auto_redrive", "must be from 0 to 10")
    if channel.secret is not None and not _SECRET_NAME.fullmatch(channel.secret):
        yield Problem("secret", "must be a name in Secrets Manager, such as duebell/sms")
    if channel.url is not None and (cause := _url_fault(channel.url)):
        yield Problem("url", cause)


def _check_provider(name: Channel, channel: ChannelConfig) -> Iterator[Problem]:
    provider, sender = channel.provider, channel.from_
    if _CHANNEL_OF.get(provider, name) != name:
        yield Problem("provider", f"{provider} sends {_CHANNEL_OF[provider]} only")
    for key in _REQUIRED.get(provider, ()):
        if not getattr(channel, key):
            yield Problem(key.rstrip("_"), f"is required for the {provider} provider")
    if channel.idempotent and channel.needs_text:
        yield Problem("idempotent", f"must be false: {provider} would deliver a repeat again")
    if provider == "twilio" and bool(sender) == bool(channel.messaging_service_sid):
        yield Problem("from", "twilio needs either this or messaging_service_sid")
    if provider == "ses" and sender:
        try:
            if not (address := parseaddr(sender)[1]).isascii():
                raise ValueError("must be in ASCII; write the domain in Punycode")
            addresses.email(address)
        except ValueError as error:
            yield Problem("from", str(error))


def _check_zone(key: str, zone: str) -> Iterator[Problem]:
    try:
        if zone_name(zone) != zone:
            yield Problem(key, f"must be spelled {zone_name(zone)}")
    except ValueError as error:
        yield Problem(key, str(error))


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
