"""Takes in what providers tell us. It may come early, late, twice or out of order."""

from contextlib import suppress

from duebell.domain import transitions
from duebell.domain.feedback import Block, Feedback, InboundText, Receipt
from duebell.domain.keywords import keyword_in, says_nothing_else
from duebell.domain.recipient import PatientReply, Recipient
from duebell.domain.record import DAY_S
from duebell.domain.reminder import Reminder, State
from duebell.ports import Conflict, Gone, World, change
from duebell.services.consent import address_key, block, unblock
from duebell.services.indexes import owned_by


def take(world: World, feedback: Feedback) -> tuple[str, bool] | None:
    """For a receipt that settled a delivery: the channel, and whether it was undelivered."""
    match feedback:
        case Receipt():
            with suppress(Gone):
                return _take_receipt(world, feedback)
        case Block(channel, address, reason):
            block(world.store, address_key(world, channel, address), reason)
        case InboundText():
            _take_text(world, feedback)
    return None


def _take_receipt(world: World, receipt: Receipt) -> tuple[str, bool] | None:
    if (before := world.store.get(Reminder, receipt.id)) is None:
        return None
    now = world.runtime.now()
    after = change(world.store, before, lambda r: transitions.take_receipt(r, now, receipt))
    world.runtime.log("receipt", id=after.id, code=receipt.code, state=after.state)
    if after is before or after.state is State.SENT:
        return None
    if after.state is State.SCHEDULED:  # on its next channel
        world.wake.scheduler(after.channel)
    return before.channel, after.state is not State.DELIVERED


def _take_text(world: World, text: InboundText) -> None:
    id = world.digest("reply", text.id)
    if world.store.get(PatientReply, id):  # a repeated START must not undo a later STOP
        return
    phone_key = address_key(world, "sms", text.phone)
    effect = _obey(world, phone_key, text.keyword or keyword_in(text.text))
    sharers = list(owned_by(world.store, Recipient, phone_key))
    answered = _last_text_to(world, sharers)
    writer = next((r for r in sharers if not answered or r.id == answered.owner), None)
    for_the_desk = not says_nothing_else(text.text)
    reply = PatientReply(
        id=id,
        at=world.runtime.now(),
        owner=writer.id if writer else phone_key,
        recipient=writer.reference if writer else "",
        reminder=answered.id if answered else "",
        phone=text.phone if for_the_desk else "",
        text=(text.text.strip()[:1600] or "(no text)") if for_the_desk else "",
        effect=effect,
        purge_at=int(world.runtime.now()) + world.config.retention.replies_days * DAY_S,
    )
    with suppress(Conflict):
        world.store.put(reply)


def _obey(world: World, phone_key: str, keyword: str) -> str:
    if keyword == "STOP":
        block(world.store, phone_key, "stop")
        return "opted-out"
    # YES more often confirms a visit, so it undoes only what the vendor also undoes: a STOP.
    only = ["stop"] if keyword == "YES" else None
    return "opted-in" if keyword and unblock(world.store, phone_key, only) else ""


def _last_text_to(world: World, sharers: list[Recipient]) -> Reminder | None:
    reminders = (r for person in sharers for r in owned_by(world.store, Reminder, person.id))
    texts = [r for r in reminders if r.channel == "sms" and r.claim]
    return max(texts, key=lambda reminder: reminder.due_at, default=None)
