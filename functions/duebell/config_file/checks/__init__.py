"""What duebell.toml must hold to, beyond its keys and their types."""

import re
from collections.abc import Iterator

import phonenumbers

from duebell.config.model import (
    Config,
    Retention,
    Vpc,
)
from duebell.config.validation import FieldError
from duebell.config_file.checks.channels import check_channels, check_vendors
from duebell.config_file.checks.imports import check_import
from duebell.config_file.checks.live import check_live
from duebell.config_file.checks.plans import check_plans
from duebell.config_file.checks.record_system import check_events, check_feeds
from duebell.config_file.checks.replies import check_replies
from duebell.config_file.checks.staff import check_staff
from duebell.config_file.checks.values import (
    LOOPBACK,
    check_distinct,
    check_zone,
    fault_in,
)
from duebell.domain.patients.locales import language_tag
from duebell.domain.reminders.quiet_hours import QuietHours

__all__ = ["LOOPBACK", "check"]

_MAX_DAYS = {"dlq_days": 14, "backups_days": 35}  # AWS keeps these no longer.
_TEN_YEARS_DAYS = 3653


def check(config: Config) -> Iterator[FieldError]:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,31}", config.name):
        yield FieldError("name", "must be 1 to 32 lower-case letters, digits or hyphens")
    if not re.fullmatch(r"[a-z]{2,4}(-[a-z]+)+-\d", config.region):
        yield FieldError("region", "must be an AWS region, such as us-east-1")
    yield from check_zone("timezone", config.timezone)
    if config.country not in phonenumbers.SUPPORTED_REGIONS:
        yield FieldError("country", "must be a two-letter country code, such as US")
    yield from fault_in("quiet_hours", QuietHours.parse, config.quiet_hours)
    if unknown := list(check_vendors(config)):  # The other checks need each provider's vendor.
        yield from unknown
        return
    yield from fault_in("language", language_tag, config.language)
    yield from _check_locations(config)
    yield from check_plans(config)
    yield from check_import(config)
    yield from check_feeds(config)
    yield from check_events(config.events, config.region)
    yield from check_replies(config)
    yield from check_live(config)
    yield from _check_retention(config.retention)
    if config.vpc:
        yield from _check_vpc(config.vpc)
    yield from check_staff(config.staff)
    yield from check_channels(config)


def _check_locations(config: Config) -> Iterator[FieldError]:
    for name, location in config.locations.items():
        if not re.fullmatch(r"[\w.:-]{1,64}", name, re.ASCII):
            yield FieldError(f"locations.{name}", "must be named with A-Z a-z 0-9 . _ : -")
        yield from check_zone(f"locations.{name}.timezone", location.timezone or config.timezone)
        if location.plan is not None and location.plan not in config.plans:
            yield FieldError(f"locations.{name}.plan", f"there is no [plans.{location.plan}]")
    places = {key: (key, at.name or key, *at.aliases) for key, at in config.locations.items()}
    yield from check_distinct("locations", places)


def _check_retention(retention: Retention) -> Iterator[FieldError]:
    for key, days in vars(retention).items():
        max_days = _MAX_DAYS.get(key, _TEN_YEARS_DAYS)
        if not 1 <= days <= max_days:
            yield FieldError(f"retention.{key}", f"must be from 1 to {max_days}")


def _check_vpc(vpc: Vpc) -> Iterator[FieldError]:
    for key, ids in vars(vpc).items():
        prefix = "subnet" if key == "subnets" else "sg"
        if not ids or not all(re.fullmatch(f"{prefix}-[0-9a-f]+", id) for id in ids):
            yield FieldError(f"vpc.{key}", f"must be one or more ids, such as {prefix}-0a1b2c3d")
