"""Builds what a provider is handed for a reminder."""

import json
from dataclasses import replace

from duebell.config.model import Config
from duebell.content.sms import segments
from duebell.content.templates import TemplateError, render, template_for
from duebell.content.variables import name_variables, variables_for
from duebell.domain.provider import Content, OutboundMessage
from duebell.domain.recipient import Recipient
from duebell.domain.reminder import Reminder, State
from duebell.domain.source import Source
from duebell.ports import Dependencies
from duebell.sending.eligibility import Blocked, Eligible, Stop, check_eligibility


def build_message(deps: Dependencies, reminder: Reminder) -> OutboundMessage | Blocked:
    eligible = check_eligibility(deps, reminder)
    if not isinstance(eligible, Eligible):
        return eligible
    channel, address = reminder.channel, eligible.address
    message = OutboundMessage(
        id=reminder.id,
        claim=reminder.claim,
        recipient=eligible.recipient.reference or reminder.recipient,
        channel=channel,
        template=reminder.template,
        deliver_by=eligible.deliver_by,
        address_key=address.key if address else "",
    )
    if not (address and deps.config.channels[channel].needs_text):
        return message
    link = f"{deps.hooks_url}/unsubscribe/{address.key}" if channel == "email" else ""
    content = render_reminder(deps.config, reminder, eligible.source, eligible.recipient, link)
    if content is None:
        return Stop(State.FAILED, "template")
    units = segments(content.text) if channel == "sms" else 1
    return replace(message, to=address.value, content=content, unsubscribe_url=link, units=units)


def render_reminder(
    config: Config,
    reminder: Reminder,
    source: Source | None,
    person: Recipient,
    unsubscribe_url: str,
) -> Content | None:
    """None if there is no such text. It was tried at import, but duebell.toml can change."""
    language, template = template_for(config, reminder.template, reminder.channel, person.language)
    if template is None:
        return None
    data = (
        variables_for(config, source, reminder.quoted_at, language)
        if source
        else json.loads(reminder.data)
    )
    variables = name_variables(person) | data | {"unsubscribe_url": unsubscribe_url}
    try:
        return render(template, reminder.channel, variables)
    except TemplateError:
        return None
