"""Builds what a provider is handed for a reminder, and for any that go with it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from duebell.config.model import Config
from duebell.content.messages import as_sent, billed_units, render_for
from duebell.content.quotes import quotes_of
from duebell.content.templates import TemplateError, joined
from duebell.content.variables import Subject
from duebell.domain.channels import TRAITS
from duebell.domain.patients.addresses import masked
from duebell.domain.providers.calls import CALL_MARGIN_S
from duebell.domain.providers.provider import Content, OutboundMessage
from duebell.domain.reminders.notices import Notice, Quote
from duebell.domain.reminders.reminder import UNWRITABLE, Reminder, State
from duebell.domain.schedule.source import Source
from duebell.ports import Dependencies
from duebell.sending.blocked import Blocked, Stop
from duebell.sending.calls.timing import check_call_time
from duebell.sending.companions import find_companions
from duebell.sending.eligibility import Eligible, check_eligibility, staff_text_of
from duebell.sending.read_ahead import read_ahead, with_cached_reads

_MAX_COMPANIONS = 9


@dataclass(frozen=True)
class Draft:
    message: OutboundMessage
    parts: list[Eligible]  # the reminder whose message it is, and then its companions
    quotes: list[Quote | None]  # what the text says of each part's visit

    def says_the_same_as(self, other: "Draft") -> bool:
        ours, theirs = ([part.destination for part in each.parts] for each in (self, other))
        return (ours, self.quotes) == (theirs, other.quotes)

    def notice_for(self, part: Eligible, blank: Notice) -> Notice:
        is_first, address = part is self.parts[0], part.address
        is_text = is_first and TRAITS[blank.channel].has_segments and self.message.to
        return blank._replace(
            to=masked(blank.channel, address.value) if address else "",
            address_key=self.message.address_key,
            quote=self.quotes[self.parts.index(part)],
            segments=self.message.units if is_text else 0,
            companions=tuple(each.reminder.id for each in self.parts[1:]) if is_first else (),
        )


def draft_message(deps: Dependencies, reminder: Reminder) -> Draft | Blocked:
    """Drafts the message, with as many of its companions as fit."""
    if not isinstance(first := check_eligibility(deps, reminder), Eligible):
        return first
    if wait := check_call_time(deps, first):
        return wait
    if not isinstance(companions := find_companions(deps, first), list):
        return companions
    if TRAITS[reminder.channel].is_spoken:  # Their deadlines and quiet hours may come sooner.
        ends_by = deps.runtime.now() + CALL_MARGIN_S
        companions = [each for each in companions if each.deliver_by > ends_by]
    del companions[_MAX_COMPANIONS:]
    while isinstance(draft := draft_of(deps, [first, *companions]), Stop) and companions:
        companions.pop()
    return draft


def check_again(
    deps: Dependencies, claimed: Sequence[Reminder], address_key: str
) -> Draft | Blocked:
    """A companion that may no longer go is left out."""
    fresh = with_cached_reads(deps, read_ahead(deps.store, claimed, address_key))
    first, *others = deps.runtime.gather(partial(check_eligibility, fresh), claimed)
    if not isinstance(first, Eligible):
        return first
    return draft_of(deps, [first, *(each for each in others if isinstance(each, Eligible))])


def render_message(
    config: Config, parts: Sequence[Eligible], links: Mapping[str, str]
) -> Content | None:
    """Returns None if the template cannot be rendered, as when duebell.toml has changed."""
    reminder, person = parts[0].reminder, parts[0].recipient
    contents = []
    for template, own in _by_template(parts).items():
        subjects = [Subject(p.source, p.reminder.quoted_at, p.recipient) for p in own if p.source]
        channel, data = reminder.channel, reminder.data
        contents.append(render_for(config, template, channel, person, subjects, links, data))
    if not contents[1:] or not all(contents):
        return contents[0] if all(contents) else None
    try:
        whole = joined(written := list(filter(None, contents)), reminder.channel)
    except TemplateError:  # It is too long.
        return None
    return as_sent(config, reminder.channel, replace(whole, subject=written[-1].subject))


def _by_template(parts: Sequence[Eligible]) -> dict[str, list[Eligible]]:
    """Only a rebooking has several. It says first what is off, and then what is on."""
    found = defaultdict(list)
    for part in parts:
        found[part.reminder.template].append(part)
    return dict(sorted(found.items(), key=lambda each: _is_on(each[1][0].source)))


def _is_on(source: Source | None) -> bool:
    return bool(source and source.state == "booked")


def draft_of(deps: Dependencies, parts: list[Eligible]) -> Draft | Stop:
    reminder, address = parts[0].reminder, parts[0].address
    channel = reminder.channel
    message = OutboundMessage(
        id=reminder.id,
        claim=reminder.claim,
        recipient=parts[0].recipient.reference or reminder.recipient,
        channel=channel,
        template=reminder.template,
        deliver_by=min(part.deliver_by for part in parts),
        address_key=address.key if address else "",
    )
    if not (address and deps.config.channels[channel].needs_text):
        return Draft(message, parts, _quotes(deps, parts))
    hooks_url = deps.hooks_url
    links = {
        "unsubscribe_url": f"{hooks_url}/unsubscribe/{address.key}",
        "confirm_url": f"{hooks_url}/confirm/{reminder.id}/{reminder.claim}",
    }
    links = links if TRAITS[channel].has_links else dict.fromkeys(links, "")
    if own_words := staff_text_of(deps, reminder):
        content: Content | None = as_sent(deps.config, channel, Content(own_words.text))
    else:
        content = render_message(deps.config, parts, links)
    if content is None:
        return Stop(State.FAILED, UNWRITABLE)
    link, units = links["unsubscribe_url"], billed_units(channel, content)
    written = replace(message, to=address.value, content=content, unsubscribe_url=link, units=units)
    return Draft(written, parts, _quotes(deps, parts))


def _quotes(deps: Dependencies, parts: list[Eligible]) -> list[Quote | None]:
    first, now = parts[0].reminder, deps.runtime.now()
    if not first.is_about_a_visit:
        return [None]
    quotes: dict[str, Quote] = {}
    for template, own in _by_template(parts).items():
        subjects = [Subject(p.source, p.source.start_at, p.recipient) for p in own if p.source]
        said = quotes_of(deps.config, template, first.channel, subjects, now)
        quotes |= zip((each.reminder.id for each in own), said, strict=True)
    return [quotes[each.reminder.id] for each in parts]
