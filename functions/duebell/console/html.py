"""Fills the templates. Injected markup could add a button, so everything is escaped."""

from datetime import datetime, tzinfo
from typing import Any, cast
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined

from duebell.config.model import Config, ProviderConfig
from duebell.desk.wording import Wording, counted
from duebell.domain.channels import Channel
from duebell.domain.record import epoch
from duebell.operations.reminders import ReminderView

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(name: str, config: Config, **shown: Any) -> str:
    return _TEMPLATES.get_template(f"{name}.html").render(config=config, zone=config.zone, **shown)


def duration(seconds: float) -> str:
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if hours:
        return f"{hours} h {minutes % 60} min"
    return f"{minutes} min" if minutes else f"{seconds:.0f} s"


def clock(moment: str, zone: tzinfo) -> str:
    return f"{datetime.fromisoformat(moment).astimezone(zone):%H:%M:%S %Z}"


def day_and_exact_time(moment: str, zone: tzinfo) -> str:
    return f"{datetime.fromisoformat(moment).astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"


def day_and_time(moment: str, zone: tzinfo) -> str:
    return f"{datetime.fromisoformat(moment).astimezone(zone):%Y-%m-%d %H:%M %Z}"


def when(moment: str, config: Config) -> str:
    return Wording(config).when(epoch(moment), config.zone)


def provider_name(settings: ProviderConfig) -> str:
    """Two webhooks differ by their hosts. The rest of a URL may hold a secret."""
    if settings.provider != "webhook" or not settings.url:
        return settings.provider
    return f"webhook at {urlsplit(settings.url).netloc.rpartition('@')[2]}"


def called(reminder: ReminderView, config: Config) -> str:
    """Names the provider that had a reminder's last call."""
    channel = config.channels.get(cast(Channel, reminder.channel))
    providers = channel.providers[reminder.is_backup :] if channel else ()
    if not (channel and providers) or providers[0].provider != reminder.provider:
        return reminder.provider
    role = "the backup" if reminder.is_backup else "the first provider"
    name = provider_name(providers[0])
    return f"{role}, {name}," if channel.backup else name


_FILTERS = (counted, duration, clock, day_and_exact_time, day_and_time, when)
_TEMPLATES.filters.update({each.__name__: each for each in (*_FILTERS, provider_name, called)})
