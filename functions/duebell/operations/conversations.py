"""One phone's conversation, and the desk's own texts to it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from duebell.desk.conversations import Conversation
from duebell.desk.messages import Message, messages_in
from duebell.desk.wording import Wording
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.patients.recipient import Address, Recipient
from duebell.domain.reminders.reminder import STAFF_PREFIX
from duebell.domain.replies.staff_text import MAX_CHARACTERS, StaffText
from duebell.domain.schedule.source import PlannedReminder
from duebell.domain.schedule.standing import OBSTACLES, Obstacle
from duebell.formats.records.fields import LocationKey
from duebell.intake.planning.planner import new_reminder
from duebell.operation import BadRequest, HashKey, NotFound, Operation, Refusal
from duebell.ports import Conflict, Dependencies
from duebell.queries import paused_channels
from duebell.sending.eligibility import not_live
from duebell.table import keep_until
from duebell.waking import wake_scheduler

_TEMPLATE = "staff-text"  # The ledger shows this in place of a template's name.
_LIFE_S = 3600
_AWAKE_S = 3600  # Quiet hours do not hold back a text to somebody who has written this lately.


@dataclass(frozen=True)
class Holder:
    patient: str  # their key, for `told`
    recipient: str
    name: str
    language: str
    has_left: bool  # This is no longer their number.


@dataclass(frozen=True)
class ConversationView:
    conversation: str
    phone: str
    people: list[Holder]
    messages: list[Message]
    cannot_text: str  # why not; empty if the desk can
    is_shared: bool  # Somebody other than the patient may read it.
    is_held_elsewhere: bool  # A reply that the viewer cannot handle holds its reminders.


class ShowConversation(Operation[ConversationView], name="conversation", role="desk", staff="desk"):
    conversation: HashKey  # of the phone
    location: LocationKey = ""  # Times are on its clock.

    def run(self, deps: Dependencies) -> ConversationView:
        return _view(_read(deps, self.conversation), self.location)


class TextBack(Operation[ConversationView], name="text-back", role="desk-act", staff="desk"):
    """The same words with the same `token` are sent once, however often they are submitted."""

    conversation: HashKey
    location: LocationKey = ""
    text: Annotated[str, Field(max_length=10 * MAX_CHARACTERS)]
    token: Annotated[str, Field(min_length=1, max_length=100)]

    def run(self, deps: Dependencies) -> ConversationView:
        talk, words = _read(deps, self.conversation), "\n".join(self.text.strip().splitlines())
        if not 0 < len(words) <= MAX_CHARACTERS:
            raise BadRequest(f"a text must have 1 to {MAX_CHARACTERS} characters")
        if isinstance(person := _addressee(talk), str):
            raise Refusal(person)
        text = self._text(talk, person, words)
        try:
            text = deps.store.put(text)
        except Conflict as conflict:
            text = conflict.current
        _send(deps, text, person)
        # The index does not have it yet.
        talk.staff_texts[:] = [*(each for each in talk.staff_texts if each.id != text.id), text]
        return _view(talk, self.location)

    def _text(self, talk: Conversation, person: Recipient, words: str) -> StaffText:
        deps, config, at = talk.deps, talk.deps.config, talk.deps.runtime.now()
        shown_to = talk.audiences_from(self.location)
        site = shown_to[0].site if shown_to else ""
        zone = ZoneInfo(person.timezone) if person.timezone else config.zone_of(site)
        is_awake = any(reply.at > at - _AWAKE_S for reply in talk.replies)
        if config.quiet and config.quiet.cover(at, zone) and not is_awake:
            at = config.quiet.next_end(at, zone)
        return StaffText(
            id=STAFF_PREFIX
            + deps.keyed_hash(StaffText.KIND, f"{talk.phone_key}/{self.token}/{words}"),
            at=at,
            phone_key=talk.phone_key,
            text=words,
            by=deps.viewer.email if deps.viewer else "",
            recipient_keys=tuple(each.id for each in talk.everybody),
            shown_to=shown_to,
            purge_at=keep_until(StaffText, config, at),
        )


def _read(deps: Dependencies, phone_key: str) -> Conversation:
    if not (talk := Conversation(deps, phone_key)).is_visible:
        raise NotFound("there is no such conversation")
    return talk


def _send(deps: Dependencies, text: StaffText, person: Recipient) -> None:
    """Its sender reads the words. A reminder's own time overrules quiet hours."""
    planned = PlannedReminder(
        id=text.reminder_id,
        channels=(REPLY_CHANNEL,),
        template=_TEMPLATE,
        send_at=text.at,
        expires_at=text.at + _LIFE_S,
    )
    with suppress(Conflict):
        deps.store.put(
            new_reminder(deps.config, planned, person.reference, person.id, deps.runtime.now())
        )
    wake_scheduler(deps, [REPLY_CHANNEL])


def _addressee(talk: Conversation) -> Recipient | str:
    """A patient under whose consent a text may go to this phone, or else why none may."""
    config = talk.deps.config
    if REPLY_CHANNEL not in config.channels or config.writes_its_own(REPLY_CHANNEL):
        return "The clinic's provider takes no texts in your own words."
    if not talk.holders:
        return "None of your patients has this number now."
    address, causes = Address(talk.phone, talk.phone_key), []
    for person in talk.holders:
        cause = talk.consent.for_person(person).blocked_by or person.refuses(REPLY_CHANNEL)
        if not (cause := cause or not_live(config, person.reference, None, address) or ""):
            return person
        causes.append(cause)
    if causes[0] not in OBSTACLES:
        return "Their record says that they have died."
    return Wording(config).obstacle(Obstacle(REPLY_CHANNEL, causes[0]))


def _view(talk: Conversation, location: str) -> ConversationView:
    deps, config = talk.deps, talk.deps.config
    wording = Wording(config, paused_channels(deps.store, [REPLY_CHANNEL]))
    addressee, address = _addressee(talk), Address(talk.phone, talk.phone_key)
    is_shared = talk.everybody[1:] or any(each.is_guardians(address) for each in talk.people)
    messages = messages_in(talk, wording, config.zone_of(location))
    open_here = {each.reply.id for each in messages if each.reply and each.reply.open}
    return ConversationView(
        conversation=talk.phone_key,
        phone=talk.phone,
        people=[
            Holder(p.id, p.reference, p.name, wording.language(p.language), p not in talk.holders)
            for p in talk.people
        ],
        messages=messages,
        cannot_text=addressee if isinstance(addressee, str) else "",
        is_shared=bool(is_shared),
        is_held_elsewhere=bool(talk.consent.unread.keys() - open_here),
    )
