"""Shows what an edit would send, what that would cost, and what a manager should think over."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from duebell.config.model import Config
from duebell.content.quotes import facts_in
from duebell.content.sms import why_long
from duebell.content.templates import TemplateError, needs_of, variables_of
from duebell.domain.reminders.notices import DAY, TIME
from duebell.editing.bookings import ComingWeek
from duebell.editing.samples import Sample, TextKey, sample_of
from duebell.editing.variables import usable_variables
from duebell.editing.warnings import text_warnings, toml_key

# A text is poorer without any of these.
_WORTH_KEEPING = {
    DAY: "the visit's day",
    TIME: "the visit's time",
    "unsubscribe_url": "the link that stops these emails",
    "confirm_url": "the link that confirms the visit",
}
_ASKS_TO_CONFIRM = re.compile(r"(?i)\b(to|para) confirm")


@dataclass(frozen=True)
class Review:
    samples: list[Sample]
    warnings: list[str]
    # These are for a month, and None if no booked visit gets one of the texts as a step.
    cost_usd: float | None
    cost_before_usd: float | None


class _Written(NamedTuple):
    template: str
    language: str
    locations: tuple[str, ...]
    channel: str
    words: str
    names: str = ""


def review(
    old: Config,
    new: Config,
    now: float,
    texts: Sequence[TextKey],
    sites: Sequence[str],
    week: ComingWeek,
) -> Review:
    """Each text is shown as it reads at the first of the sites, unless another's costs more."""
    samples, warnings = list[Sample](), list[str]()
    for text in texts:
        if at_each := list(_samples(new, now, text, sites)):
            samples.append(shown := max(at_each, key=lambda each: each.segments))
            about = f'In "{_title(text)}", ' if texts[1:] else ""
            advice = (*_advice(new, shown), *_changes(old, new, text))
            warnings += (f"{about}{each}" for each in advice)
    # A text that is added in a language takes over those patients from the default one.
    defaults = (each._replace(language="") for each in texts if not each.content_in(old))
    priced = {*texts, *defaults}
    before_usd, after_usd = (week.monthly_usd(each, priced) for each in (old, new))
    if not (before_usd or after_usd):
        return Review(samples, warnings, cost_usd=None, cost_before_usd=None)
    return Review(samples, warnings, after_usd, before_usd)


def _samples(config: Config, now: float, text: TextKey, sites: Collection[str]) -> Iterator[Sample]:
    for site in sites if text.content_in(config) else ():
        with suppress(TemplateError):  # The deployed text may not suit every site.
            yield sample_of(config, now, text, site)


def _title(text: TextKey) -> str:
    return f"{text.template} ({text.language})" if text.language else text.template


def _advice(config: Config, sample: Sample) -> Iterator[str]:
    text, words = sample.text, sample.content.text
    written = _Written(text.template, text.language, (sample.location,), text.channel, words)
    yield from text_warnings(config, [written]).get(toml_key(*text), ())
    if blank := re.search(r"\[[^]]*\]|<<[^>]*>>", words):
        yield f"patients will read {blank[0]} as it stands; only a variable is filled in"
    if re.search(r"m\.\.(?!\.)", words):
        yield "the time ends in a full stop already, so take out the one after it"
    if sample.segments > 1:
        yield f"you pay for {sample.segments} segments each time, because {why_long(words)}"


def _changes(old: Config, new: Config, text: TextKey) -> Iterator[str]:
    before = text.content_in(old) or text._replace(language="").content_in(old)
    if not (before and (after := text.content_in(new))):
        return
    lost = facts_in(variables_of(before)) - facts_in(variables_of(after))
    yield from (f"it no longer gives {v}" for k, v in _WORTH_KEEPING.items() if k in lost)
    added = sorted(needs_of(after) - needs_of(before))
    for name in added if new.may_be_confidential(text.template) else ():
        yield f"it goes to confidential visits, so make sure that {name} gives nothing away"
    for name in sorted(variables_of(after) - usable_variables(new, text.template, text.channel)):
        yield f"duebell no longer keeps {name}, so your engineer's version is sent instead"
    if _ASKS_TO_CONFIRM.search(before.text) and not _ASKS_TO_CONFIRM.search(after.text):
        yield "it no longer asks the patient to confirm"
    if after.html and (after.html == before.html) != (after.text == before.text):
        yield "most patients see the HTML version and the rest see the message, so change both"
