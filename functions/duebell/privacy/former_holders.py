"""Remembers who had a phone, so that what they write from it is not taken for somebody else's."""

from collections.abc import Iterable

from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients.recipient import Recipient
from duebell.domain.reminders.reminder import Reminder
from duebell.domain.replies.reply import FormerHolders
from duebell.ports import Dependencies, update
from duebell.queries import holders_of, owned_by, survivors_of
from duebell.table import keep_until


def people_at(deps: Dependencies, phone_key: str) -> list[Recipient]:
    """Those who have the phone, and then those who had it. Nobody who was erased is among them."""
    former = deps.store.get(FormerHolders, phone_key) or FormerHolders(id=phone_key)
    return people_among(deps, holders_of(deps.store, phone_key), former)


def people_among(
    deps: Dependencies, holders: Iterable[Recipient], former: FormerHolders
) -> list[Recipient]:
    known = (*holders, *deps.store.get_many(Recipient, former.holders).values())
    return [person for person in survivors_of(deps.store, known) if not person.erased]


def note_former_holder(
    deps: Dependencies, phone_key: str, recipient_key: str, texted_until: float = 0
) -> None:
    purge_at = keep_until(FormerHolders, deps.config, max(texted_until, deps.runtime.now()))
    stored = deps.store.get(FormerHolders, phone_key) or FormerHolders(id=phone_key)
    update(deps.store, stored, lambda old: old.with_holder(recipient_key, texted_until, purge_at))


def note_erased_holder(deps: Dependencies, person: Recipient) -> None:
    """Their reminders are about to be deleted, but the texts stay on the phone."""
    until: dict[str, float] = {}
    for reminder in owned_by(deps.store, Reminder, person.id):
        for notice in reminder.notices:
            if (
                notice.channel == REPLY_CHANNEL
                and notice.may_have_arrived
                and (key := notice.address_key)
            ):
                at = max(notice.quote.start_at if notice.quote else 0, notice.at)
                until[key] = max(until.get(key, 0), at)
    for phone_key, at in until.items():
        note_former_holder(deps, phone_key, person.id, at)
