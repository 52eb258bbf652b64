"""Checks `[channels]`: each channel, its provider and its backup."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from duebell.config.model import (
    ChannelConfig,
    Config,
    ProviderConfig,
)
from duebell.config.validation import FieldError
from duebell.config_file.checks.values import (
    SECRET_NAME,
    fault_in,
    url_fault,
)
from duebell.content.prompts import PROMPTS, lacking_prompts
from duebell.domain.channels import MAILBOX, TRAITS, Channel
from duebell.domain.limits import MAX_RATE, MAX_SENDERS
from duebell.domain.patients import addresses
from duebell.domain.providers.vendors import VENDORS

_VENDOR_NAMES = [name for name in VENDORS if name.rpartition("-")[0] not in VENDORS]
_MAX_PROMPT_CHARACTERS = 300


def check_vendors(config: Config) -> Iterator[FieldError]:
    for _, table, provider in _providers(config):
        if provider.provider not in VENDORS:
            yield FieldError(f"{table}.provider", f"must be one of {', '.join(_VENDOR_NAMES)}")


def check_channels(config: Config) -> Iterator[FieldError]:
    if not config.channels:
        yield FieldError("channels", "needs at least one of email, sms, push and voice")
    for name, channel in config.channels.items():
        for key, cause in (*_check_channel(channel), *_check_calls(config, name, channel)):
            yield FieldError(f"channels.{name}.{key}", cause)
    for name, table, provider in _providers(config):
        for key, cause in (*_check_connection(provider), *_check_provider(name, provider)):
            yield FieldError(f"{table}.{key}", cause)


def _providers(config: Config) -> Iterator[tuple[Channel, str, ProviderConfig]]:
    """Yields each provider after its channel and the name of its table."""
    for name, channel in config.channels.items():
        yield name, f"channels.{name}", channel
        if channel.backup:
            yield name, f"channels.{name}.backup", channel.backup


def _check_channel(channel: ChannelConfig) -> Iterator[FieldError]:
    if channel.backup and (channel.provider == "sandbox") != (channel.backup.provider == "sandbox"):
        yield FieldError("backup.provider", "a sandbox cannot be paired with a real provider")
    if (
        channel.backup
        and channel.provider != "sandbox"
        and len(set(map(_account, channel.providers))) < 2
    ):
        yield FieldError("backup", "is the same as the channel's own provider")
    if not 1 <= channel.attempts <= 100:
        yield FieldError("attempts", "must be from 1 to 100")
    if channel.daily_limit is not None and channel.daily_limit < 1:
        yield FieldError("daily_limit", "must be 1 or more")
    if not 1 <= channel.address_daily_limit <= 10_000:
        yield FieldError("address_daily_limit", "must be from 1 to 10000")
    if not 0 <= channel.auto_redrive <= 10:
        yield FieldError("auto_redrive", "must be from 0 to 10")
    if channel.price is not None and not 0 <= channel.price <= 1:
        yield FieldError("price", "must be from 0 to 1 US dollar, such as 0.0123")


def _account(each: ProviderConfig) -> tuple[str | None, ...]:
    return each.provider, each.url, each.secret, each.from_, each.messaging_service_sid


def _check_calls(config: Config, name: Channel, channel: ChannelConfig) -> Iterator[FieldError]:
    if not TRAITS[name].is_spoken:
        given = (key for key in ("address_weekly_limit", "prompts") if getattr(channel, key))
        yield from (FieldError(key, "is only for the voice channel") for key in given)
        return
    if channel.address_weekly_limit is not None and channel.address_weekly_limit < 1:
        yield FieldError("address_weekly_limit", "must be 1 or more")
    spoken = {
        language or config.language
        for by_language in config.templates.values()
        for language, texts in by_language.items()
        if name in texts and any(each.needs_text for each in channel.providers)
    }
    for language, prompts in channel.prompts.items():
        if not re.fullmatch(r"[a-z]{2,3}", language):
            yield FieldError(f"prompts.{language}", "must be a language alone, such as fr")
        for key, words in prompts.items():
            if key not in PROMPTS or not 0 < len(words.strip()) <= _MAX_PROMPT_CHARACTERS:
                cause = f"must be one of {', '.join(PROMPTS)}, in 1 to 300 characters"
                yield FieldError(f"prompts.{language}.{key}", cause)
    for language in sorted({each.partition("-")[0] for each in spoken} | channel.prompts.keys()):
        if lacking := lacking_prompts(channel, language):
            cause = f"needs {', '.join(lacking)}, since only English and Spanish are built in"
            yield FieldError(f"prompts.{language}", cause)


def _check_connection(channel: ProviderConfig) -> Iterator[FieldError]:
    if not 0.01 <= channel.rate <= MAX_RATE:
        yield FieldError("rate", f"must be from 0.01 to {MAX_RATE} a second")
    if channel.concurrency is not None and not 2 <= channel.concurrency <= MAX_SENDERS:
        yield FieldError("concurrency", f"must be from 2 to {MAX_SENDERS}")
    if channel.secret is not None and not SECRET_NAME.fullmatch(channel.secret):
        yield FieldError("secret", "must be a name in Secrets Manager, such as duebell/sms")
    if channel.url is not None and (cause := url_fault(channel.url)):
        yield FieldError("url", cause)
    if (lookup := channel.lookup_url) is None:
        return
    if channel.provider != "webhook":
        yield FieldError("lookup_url", "is only for the webhook provider")
    elif cause := url_fault(lookup):
        yield FieldError("lookup_url", cause)
    elif "{id}" not in "".join(urlsplit(lookup)[2:4]):
        yield FieldError("lookup_url", "must have {id} in its path or query, for the reminder's id")


def _check_provider(name: Channel, channel: ProviderConfig) -> Iterator[FieldError]:
    provider, vendor = channel.provider, channel.vendor
    if name not in vendor.channels:
        yield FieldError("provider", f"{provider} sends {' and '.join(vendor.channels)} only")
    for key, *others in (keys.split("|") for keys in vendor.required):
        given = [each for each in (key, *others) if getattr(channel, each)]
        if others and len(given) != 1:
            yield FieldError(key.rstrip("_"), f"{provider} needs either this or {others[0]}")
        elif not given:
            yield FieldError(key.rstrip("_"), f"is required for the {provider} provider")
    if channel.idempotent and channel.needs_text:
        yield FieldError("idempotent", f"must be false: {provider} would deliver a repeat again")
    if TRAITS[name].address is MAILBOX and channel.needs_text and channel.from_:
        yield from fault_in("from", addresses.mailbox, channel.from_)
