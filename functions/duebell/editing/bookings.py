"""Tries an edit on the visits that are booked: what it would cost, and whether they can fill it."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

from duebell import table
from duebell.addressing import addressed
from duebell.config.model import Config
from duebell.content.messages import as_sent, billed_units, render_visit
from duebell.content.templates import TemplateError, template_for
from duebell.content.variables import Subject
from duebell.domain.batching import batched
from duebell.domain.patients.recipient import Recipient
from duebell.domain.providers.provider import Content
from duebell.domain.record import DAY_S, END_OF_TIME
from duebell.domain.schedule.source import Appointment
from duebell.editing.samples import TextKey
from duebell.ports import Dependencies
from duebell.queries import WHOLE_PAGE, keys_by_time
from duebell.reporting.totals import visits_in_last_week

_WEEK_DAYS, _MONTH_DAYS = 7, 30
_SAMPLE_SIZE = 150
_AT_ONCE = 800

Booking = tuple[Appointment, Recipient]


@dataclass(frozen=True)
class ComingWeek:
    sample: list[Booking]
    scale: float  # Each of the sample stands for this many visits a month.

    @classmethod
    def read(cls, deps: Dependencies, sites: Collection[str]) -> Self:
        """Without `sites`, it has every site's visits."""
        now = deps.runtime.now()
        keys = list(islice(_calendar(deps, now, now + _WEEK_DAYS * DAY_S), WHOLE_PAGE))
        days = (table.time_in(keys[-1]) - now) / DAY_S if keys else 0
        # An export may reach less than a week ahead, and a full page ends within a day.
        is_full = len(keys) == WHOLE_PAGE
        days = max(1, math.floor(days) if is_full else math.ceil(days))
        # A large clinic's week is too long to count for a page, but last week's is added up.
        counted = visits_in_last_week(deps) / _WEEK_DAYS if is_full else 0
        scale = (counted / len(keys) if counted else 1 / days) * _MONTH_DAYS
        own = [key for key in keys if table.location_in(key) in sites] if sites else keys
        size = min(len(own), _SAMPLE_SIZE)
        picked = [own[n * len(own) // size] for n in range(size)]
        sample = [(v, addressed(deps, person, v)) for v, person in _bookings(deps, picked)]
        return cls(sample, scale * len(own) / max(1, size))

    def monthly_usd(self, config: Config, texts: Collection[TextKey]) -> float:
        """What these texts cost as steps of a plan, if no patient is spared one."""
        total_usd = 0.0
        for visit, person in self.sample:
            for step in config.plan_named(visit.plan).steps_before:
                channel = next(filter(person.address_on, step.channels), None)
                if not channel:
                    continue
                _, template = template_for(config, step.template, channel, person.language)
                own = (x for x in texts if (x.template, x.channel) == (step.template, channel))
                text = next((x for x in own if x.content_in(config) is template), None)
                if text and isinstance(words := _written(config, text, visit, person), Content):
                    units = billed_units(channel, as_sent(config, channel, words))
                    total_usd += units * config.price_of(channel)
        return total_usd * self.scale


def booked_visits(deps: Dependencies, stop_at: float) -> Iterator[Booking]:
    """The earliest are first. It ends early if time runs out."""
    for keys in batched(_calendar(deps, deps.runtime.now(), END_OF_TIME), _AT_ONCE):
        if deps.runtime.now() > stop_at:
            return
        yield from _bookings(deps, keys)


def first_unwritable(
    old: Config, new: Config, text: TextKey, bookings: Iterable[Booking]
) -> tuple[Appointment, TemplateError] | None:
    """A visit that could get this text, and for which it could be written before but not now."""
    is_in_a_plan = text.template in new.plan_templates
    before = text if text.content_in(old) else text._replace(language="")
    for visit, person in bookings:
        if is_in_a_plan and text.template not in new.plan_named(visit.plan).templates:
            continue
        fault = _written(new, text, visit, person)
        if isinstance(fault, TemplateError) and isinstance(
            _written(old, before, visit, person), Content
        ):
            return visit, fault
    return None


def _written(
    config: Config, text: TextKey, visit: Appointment, person: Recipient
) -> Content | TemplateError:
    subject = Subject(visit, visit.start_at, person)
    template = config.templates[text.template][text.language][text.channel]
    try:
        return render_visit(
            config, template, text.channel, subject, text.language or config.language
        )
    except TemplateError as fault:
        return fault


def _calendar(deps: Dependencies, first_at: float, last_at: float) -> Iterator[str]:
    return keys_by_time(deps.store, "calendar", table.CALENDAR, first_at, last_at, None, WHOLE_PAGE)


def _bookings(deps: Dependencies, keys: Iterable[str]) -> list[Booking]:
    found = deps.store.get_all([(Appointment, table.id_in(key)) for key in keys], consistent=False)
    visits = [each for each in found.values() if each.state == "booked"]
    people = deps.store.get_all([(Recipient, v.recipient_key) for v in visits], consistent=False)
    return [(v, people.get((Recipient, v.recipient_key)) or Recipient(id="")) for v in visits]
