"""What duebell.toml must hold to, beyond its keys and their types."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import urlsplit

import phonenumbers

from duebell.config.model import (
    ChannelConfig,
    Config,
    EventsConfig,
    ProviderConfig,
    StaffConfig,
    plain,
)
from duebell.config.validation import FieldError
from duebell.content.prompts import PROMPTS, lacking_prompts
from duebell.content.templates import template_variables, variables_in
from duebell.content.variables import BUILT_IN, KEPT_AFTER_A_VISIT
from duebell.domain.channels import MAILBOX, REPLY_CHANNEL, TRAITS, Channel
from duebell.domain.limits import MAX_RATE, MAX_SENDERS, MAX_SESSION_S, MIN_IDLE_S
from duebell.domain.patients import addresses
from duebell.domain.patients.consent import BY_TEXT
from duebell.domain.patients.locales import language_tag, zone_name
from duebell.domain.providers.vendors import VENDORS
from duebell.domain.reminders.plans import Step, parse_duration
from duebell.domain.reminders.quiet_hours import QuietHours
from duebell.domain.replies.reply import THANKS_VARIABLES
from duebell.domain.replies.reply_words import KEYWORDS, as_keyword, meaning_of
from duebell.domain.schedule.opening_hours import OpeningHours
from duebell.formats.hl7.fields import PATHS
from duebell.formats.hl7.message import PATH
from duebell.formats.records.models import (
    ADDRESS_FIELDS,
    COLUMNS,
    FLAG_FIELDS,
)
from duebell.formats.tables.names import is_a_guardians
from duebell.formats.text import check_encoding

LOOPBACK = re.compile(r"localhost|::1|127(\.\d{1,3}){3}")
_VENDOR_NAMES = [name for name in VENDORS if name.rpartition("-")[0] not in VENDORS]
_MAX_STEPS = 20
_MAX_PROMPT_CHARACTERS = 300
_TEMPLATE_NAME = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_BUS = re.compile(r"(arn:aws[\w-]*:events:[a-z0-9-]+:\d{12}:event-bus/)?[\w.-]{1,256}", re.ASCII)
_SECRET_NAME = re.compile(r"[\w/+=.@-]{1,512}")


def check(config: Config) -> Iterator[FieldError]:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,31}", config.name):
        yield FieldError("name", "must be 1 to 32 lower-case letters, digits or hyphens")
    if not re.fullmatch(r"[a-z]{2,4}(-[a-z]+)+-\d", config.region):
        yield FieldError("region", "must be an AWS region, such as us-east-1")
    yield from _check_zone("timezone", config.timezone)
    if config.country not in phonenumbers.SUPPORTED_REGIONS:
        yield FieldError("country", "must be a two-letter country code, such as US")
    yield from _fault_in("quiet_hours", QuietHours.parse, config.quiet_hours)
    providers = [
        (name, f"channels.{name}{suffix}", each)
        for name, channel in config.channels.items()
        for suffix, each in (("", channel), (".backup", channel.backup))
        if each
    ]
    if unknown := [key for _, key, each in providers if each.provider not in VENDORS]:
        yield FieldError(f"{unknown[0]}.provider", f"must be one of {', '.join(_VENDOR_NAMES)}")
        return
    yield from _check_schedule(config)
    yield from _check_replies(config)
    yield from _check_going_live(config)
    yield from _check_staff(config.staff)
    if not config.channels:
        yield FieldError("channels", "needs at least one of email, sms, push and voice")
    for name, channel in config.channels.items():
        for key, cause in (*_check_channel(channel), *_check_calls(config, name, channel)):
            yield FieldError(f"channels.{name}.{key}", cause)
    for name, table, provider in providers:
        for key, cause in (*_check_connection(provider), *_check_provider(name, provider)):
            yield FieldError(f"{table}.{key}", cause)


def _check_schedule(config: Config) -> Iterator[FieldError]:
    yield from _fault_in("language", language_tag, config.language)
    for name, location in config.locations.items():
        if not re.fullmatch(r"[\w.:-]{1,64}", name, re.ASCII):
            yield FieldError(f"locations.{name}", "must be named with A-Z a-z 0-9 . _ : -")
        yield from _check_zone(f"locations.{name}.timezone", location.timezone or config.timezone)
        if location.plan is not None and location.plan not in config.plans:
            yield FieldError(f"locations.{name}.plan", f"there is no [plans.{location.plan}]")
    for name, plan in config.plans.items():
        if len(plan.steps) > _MAX_STEPS:
            yield FieldError(f"plans.{name}.steps", f"must be {_MAX_STEPS} at most")
        for n, step in enumerate(plan.steps):
            for key, cause in _check_step(config, step):
                yield FieldError(f"plans.{name}.steps.{n}.{key}", cause)
        for key, template in plan.on_change.items():
            if not config.correction_channels(plan, template):
                yield FieldError(
                    f"plans.{name}.{key}", f"there is no text under [templates.{template}]"
                )
            elif not _TEMPLATE_NAME.fullmatch(template):
                yield FieldError(f"plans.{name}.{key}", "must be 1 to 128 of A-Z a-z 0-9 . _ : -")
    yield from _check_import(config)
    yield from _check_record_system(config)
    yield from _check_events(config.events, config.region)
    yield from _fault_in("import.export_age", parse_duration, config.import_.export_age)
    if config.import_.expect_every:
        yield from _fault_in("import.expect_every", parse_duration, config.import_.expect_every)


def _check_record_system(config: Config) -> Iterator[FieldError]:
    for feed, secret in config.feed_secrets.items():
        if not _SECRET_NAME.fullmatch(secret):
            cause = f"must be a name in Secrets Manager, such as duebell/{feed}"
            yield FieldError(f"{feed}.secret", cause)
    hl7 = config.hl7
    yield from _fault_in("hl7.opening_hours", OpeningHours.parse, hl7.opening_hours)
    if hl7.expect_every is not None:
        yield from _fault_in("hl7.expect_every", parse_duration, hl7.expect_every)
    for name, paths in hl7.fields.items():
        if name not in PATHS and name not in template_variables(config) - BUILT_IN:
            cause = f"is neither used by a template, nor one of {', '.join(PATHS)}"
            yield FieldError(f"hl7.fields.{name}", cause)
        elif not all(map(PATH.fullmatch, [paths] if isinstance(paths, str) else paths)):
            yield FieldError(
                f"hl7.fields.{name}", 'must be like "SCH-1" or "AIL-3.4", or a list of such'
            )


def _check_events(events: EventsConfig, region: str) -> Iterator[FieldError]:
    if (bus := events.bus or "").startswith("arn:") and f":{region}:" not in bus:
        yield FieldError("events.bus", f"must be in {region}; a rule can forward from there")
    if events.bus is not None and not _BUS.fullmatch(events.bus):
        yield FieldError(
            "events.bus", 'must be the name or the ARN of an event bus, such as "default"'
        )
    if events.url is None:
        if events.secret is not None or events.format != "json":
            yield FieldError("events.url", "is required with events.secret or events.format")
    elif cause := _url_fault(events.url):
        yield FieldError("events.url", cause)
    elif not _SECRET_NAME.fullmatch(events.secret or ""):
        cause = "must be a name in Secrets Manager, such as duebell/events, which signs each post"
        yield FieldError("events.secret", cause)


def _check_import(config: Config) -> Iterator[FieldError]:
    given = config.import_
    yield from _fault_in("import.encoding", check_encoding, given.encoding)
    for name in sorted(given.columns.keys() - COLUMNS - template_variables(config)):
        yield FieldError(
            f"import.columns.{name}", "is neither a column of ours nor used by a template"
        )
    for name in given.columns:
        headers = given.headers_of(name)
        if not headers or (len(headers) > 1 and name not in (*ADDRESS_FIELDS, *FLAG_FIELDS)):
            yield FieldError(
                f"import.columns.{name}",
                "must be one header; only addresses, and columns that stop reminders, take more",
            )
        if {*map(plain, headers)} & {*map(plain, given.ignore)}:
            yield FieldError(f"import.columns.{name}", "is under import.ignore as well")
    if "appointment" not in given.key and len(set(given.key)) < 2:
        yield FieldError("import.key", "must have appointment, or both recipient and start")
    for name, types in given.plans.items():
        if types and name not in config.plans:
            yield FieldError(f"import.plans.{name}", f"there is no [plans.{name}]")
    if given.plans and "default" not in given.plans:
        yield FieldError(
            "import.plans",
            'needs default = ["*"], which gives every other visit type the default plan; or list'
            " those types there, and a type in no list is rejected",
        )
    yield from _check_own_addresses(config)
    places = {key: (key, at.name or key, *at.aliases) for key, at in config.locations.items()}
    yield from _check_distinct("locations", places)
    yield from _check_distinct("import.plans", given.plans)
    yield from _check_distinct("import.statuses", {str(k): v for k, v in given.statuses.items()})


def _check_own_addresses(config: Config) -> Iterator[FieldError]:
    """A confidential visit needs the patient's own, and an HL7 list hides whose it gave."""
    for name in ("phone", "email"):
        headers = config.import_.headers_of(name) if config.confidential_plans else ()
        paths = config.hl7.fields.get(name, ())
        paths = (paths,) if isinstance(paths, str) else paths
        paths = paths if config.confidential_plans or len(paths) > 1 else ()
        for table, others in (
            ("import.columns", filter(is_a_guardians, headers)),
            ("hl7.fields", (path for path in paths if path.startswith(("GT1", "NK1")))),
        ):
            for each in others:
                yield FieldError(
                    f"{table}.{name}",
                    f'has "{each}", which seems to be a guardian\'s, and could be sent visits that'
                    f' are not for them; take it out, and write guardian_{name} = "{each}"',
                )


def _check_distinct(table: str, words: Mapping[str, Iterable[str]]) -> Iterator[FieldError]:
    owners: dict[str, str] = {}
    for key, word in ((key, word) for key, each in words.items() for word in each):
        if (other := owners.setdefault(plain(word), key)) != key:
            yield FieldError(f"{table}.{key}", f'has "{word}", which stands for {other} as well')


def _check_replies(config: Config) -> Iterator[FieldError]:
    words = {"confirm": config.replies.confirm, "rebook": config.replies.rebook}
    yield from _check_distinct("replies", {k: map(as_keyword, v) for k, v in words.items()})
    for key, word in ((key, word) for key, each in words.items() for word in each):
        if not as_keyword(word):
            yield FieldError(f"replies.{key}", f'has "{word}", which has no letter or digit')
        elif as_keyword(word) in KEYWORDS or meaning_of(word, (), ()) in BY_TEXT:
            yield FieldError(f"replies.{key}", f'has "{word}", which is about opting out, or help')
    for kind, name in config.replies.answers.items():
        key = f"replies.answers.{kind}"
        if REPLY_CHANNEL not in config.channels:
            yield FieldError(key, f"there is no [channels.{REPLY_CHANNEL}]")
        elif REPLY_CHANNEL not in config.templates.get(name, {}).get("", {}):
            yield FieldError(key, f"there is no {REPLY_CHANNEL} text under [templates.{name}]")
        elif kind == "confirm" and variables_in(config, name) - THANKS_VARIABLES:
            usable = ", ".join(sorted(THANKS_VARIABLES))
            yield FieldError(key, f"{name} may use only {usable}: anybody may have written")
        elif kind != "confirm" and variables_in(config, name):
            yield FieldError(key, f"{name} must have no variables: anybody may have written")


def _check_staff(staff: StaffConfig) -> Iterator[FieldError]:
    if staff.issuer is None:
        if staff.secret is not None:
            yield FieldError("staff.issuer", "is required with staff.secret; Cognito needs neither")
    elif cause := _url_fault(staff.issuer):
        yield FieldError("staff.issuer", cause)
    elif re.search(r"[?#]|/\.well-known/", staff.issuer):
        yield FieldError("staff.issuer", "must be the issuer alone, with no query or /.well-known/")
    if staff.secret is None:
        if staff.issuer is not None:
            cause = "is required with staff.issuer, for the client's id and secret"
            yield FieldError("staff.secret", cause)
    elif not _SECRET_NAME.fullmatch(staff.secret):
        yield FieldError("staff.secret", "must be a name in Secrets Manager, such as duebell/staff")
    try:
        is_in_range = MIN_IDLE_S <= staff.idle_s <= MAX_SESSION_S
    except ValueError:
        is_in_range = False
    if not is_in_range:
        yield FieldError("staff.idle", "must be a duration from 1m to 12h, such as 15m")


def _check_going_live(config: Config) -> Iterator[FieldError]:
    for n, entry in enumerate(config.live.allow or ()):
        yield from _fault_in(f"live.allow.{n}", lambda text: allowed(text, config.country), entry)
    for name in sorted(set(config.live.locations or ()) - config.locations.keys()):
        yield FieldError("live.locations", f"there is no [locations.{name}]")
    for key, days in vars(config.retention).items():
        if not 1 <= days <= (most := {"dlq_days": 14, "backups_days": 35}.get(key, 3653)):
            yield FieldError(f"retention.{key}", f"must be from 1 to {most}")
    for key, ids in vars(config.vpc).items() if config.vpc else ():
        prefix = "subnet" if key == "subnets" else "sg"
        if not ids or not all(re.fullmatch(f"{prefix}-[0-9a-f]+", id) for id in ids):
            yield FieldError(f"vpc.{key}", f"must be one or more ids, such as {prefix}-0a1b2c3d")


def allowed(entry: str, country: str) -> str:
    """An address as duebell keeps it, or else a recipient's reference."""
    if "@" in entry:
        return addresses.email(entry).lower()
    looks_like_a_phone = re.fullmatch(r"\+.*|.*[ (].*|\d{3}[.-]\d{3}[.-]\d{4}", entry)
    return addresses.phone(entry, country) if looks_like_a_phone else entry


def _check_step(config: Config, step: Step) -> Iterator[FieldError]:
    if bool(step.before) == bool(step.after):
        yield FieldError("before", 'is required, such as "2d"; or else after, but not both')
    else:
        yield from _fault_in("after" if step.after else "before", lambda _: step.lead, "")
    if step.after:
        yield from _check_follow_up(config, step)
    elif step.when:
        yield FieldError("when", "is only for a step with after")
    if step.at is not None and not re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d", step.at, re.ASCII):
        yield FieldError(
            "at", 'must be a time of day on a 24-hour clock, such as "07:30" or "17:00"'
        )
    if not _TEMPLATE_NAME.fullmatch(step.template):
        yield FieldError("template", "must be 1 to 128 of A-Z a-z 0-9 . _ : -")
    if not step.channels or len(set(step.channels)) < len(step.channels):
        yield FieldError("channels", "must name one or more channels, each once")
    texts = config.templates.get(step.template, {}).get("", {})
    for channel in step.channels:
        if channel not in config.channels:
            yield FieldError("channels", f"there is no [channels.{channel}]")
        elif channel not in texts and any(p.needs_text for p in config.channels[channel].providers):
            yield FieldError(
                "template", f"there is no {channel} text under [templates.{step.template}]"
            )


def _check_follow_up(config: Config, step: Step) -> Iterator[FieldError]:
    if not step.when:
        yield FieldError("when", 'is required with after: "no-show" or "arrived"')
    for key in ("unless",) * bool(step.unless) + ("catch_up",) * (not step.catch_up):
        yield FieldError(key, "is only for a step with before")
    if dropped := sorted(variables_in(config, step.template) - KEPT_AFTER_A_VISIT):
        cause = f"{step.template} uses {dropped[0]}, but a visit's data is deleted when it begins"
        yield FieldError("template", cause)


def _fault_in(key: str, parse: Callable[[str], object], text: str) -> Iterator[FieldError]:
    try:
        parse(text)
    except ValueError as error:
        yield FieldError(key, str(error))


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


def _account(each: ProviderConfig) -> tuple[str | None, ...]:
    return each.provider, each.url, each.secret, each.from_, each.messaging_service_sid


def _check_connection(channel: ProviderConfig) -> Iterator[FieldError]:
    if not 0.01 <= channel.rate <= MAX_RATE:
        yield FieldError("rate", f"must be from 0.01 to {MAX_RATE} a second")
    if channel.concurrency is not None and not 2 <= channel.concurrency <= MAX_SENDERS:
        yield FieldError("concurrency", f"must be from 2 to {MAX_SENDERS}")
    if channel.secret is not None and not _SECRET_NAME.fullmatch(channel.secret):
        yield FieldError("secret", "must be a name in Secrets Manager, such as duebell/sms")
    if channel.url is not None and (cause := _url_fault(channel.url)):
        yield FieldError("url", cause)
    if (lookup := channel.lookup_url) is None:
        return
    if channel.provider != "webhook":
        yield FieldError("lookup_url", "is only for the webhook provider")
    elif cause := _url_fault(lookup):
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
        yield from _fault_in("from", addresses.mailbox, channel.from_)


def _check_zone(key: str, zone: str) -> Iterator[FieldError]:
    try:
        if zone_name(zone) != zone:
            yield FieldError(key, f"must be spelled {zone_name(zone)}")
    except ValueError as error:
        yield FieldError(key, str(error))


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
    if parts.scheme == "https" or (parts.scheme == "http" and LOOPBACK.fullmatch(host)):
        return None
    return "must be https; http is only for loopback"
