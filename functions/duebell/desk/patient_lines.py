"""A patient as the lookup shows them: how they are reached, and what they have refused."""

from dataclasses import dataclass

from duebell.addressing import phones_in_use
from duebell.desk.reply_lines import zone_for
from duebell.desk.standings import read_consents
from duebell.desk.wording import MESSAGES, Wording
from duebell.domain.channels import CALL_CHANNEL, REPLY_CHANNEL, Channel
from duebell.domain.patients.consent import NO_CALLS, Block, Consent
from duebell.domain.patients.recipient import Recipient
from duebell.domain.replies.reply import PatientReply
from duebell.domain.schedule.standing import OBSTACLES, Obstacle
from duebell.ports import Dependencies
from duebell.privacy.consent import keys_on, needs_start

_CALLS_FOLLOW_TEXTS = "They get no automated calls while their texts are stopped."
_START = "Only their own text of START undoes that."


@dataclass(frozen=True)
class ChannelLine:
    channel: str
    messages: str  # such as "texts"
    refusal: str  # why they get none, in words; empty if they do
    can_allow: bool
    has_own_address: bool = False  # Stopping that also stops it for anybody who shares it.


@dataclass(frozen=True)
class PhoneLine:
    phone: str
    conversation: str  # its key
    is_guardians: bool


@dataclass(frozen=True)
class PatientLine:
    patient: str  # their key
    recipient: str
    name: str
    language: str
    phones: list[PhoneLine]  # their own first
    dial_only: str
    note: str
    channels: list[ChannelLine]


def patient_lines(deps: Dependencies, people: list[Recipient], phone_key: str) -> list[PatientLine]:
    """`phone_key` is of the phone by which they were found, if any."""
    consents, wording = read_consents(deps, people), Wording(deps.config)

    lines = []
    for person in people:
        phones = phones_in_use(deps, person)
        typed = [each for each in phones if each.key == phone_key]
        has_left = phone_key and not typed
        note = "The number that you typed is no longer theirs." if has_left else ""
        # A guardian's number must not lead to the one that is the child's own.
        shown = [PhoneLine(a.value, a.key, person.is_guardians(a)) for a in typed or phones]
        lines.append(
            PatientLine(
                patient=person.id,
                recipient=person.reference,
                name=person.name,
                language=wording.language(person.language),
                phones=shown,
                dial_only=person.dial_only,
                note="Their record suggests that they have died." if person.deceased else note,
                channels=[
                    _channel_line(deps, person, channel, consents)
                    for channel in deps.config.channels
                    if not person.deceased and (keys_on(person, channel) or person.refuses(channel))
                ],
            )
        )
    return lines


def _channel_line(
    deps: Dependencies, person: Recipient, channel: Channel, consents: dict[str, Consent]
) -> ChannelLine:
    wording, messages = Wording(deps.config), f"{MESSAGES[channel]}s"
    keys = (key for key in keys_on(person, channel) if key in consents)
    own = (consents[key].for_person(person, channel) for key in keys)
    blocked = next((each for each in own if each.blocks), None)
    if not (cause := (blocked and blocked.blocked_by) or person.refuses(channel)):
        has_own = bool(person.address_on(channel))
        return ChannelLine(channel, messages, "", can_allow=False, has_own_address=has_own)
    # A stop to texts is a stop to calls as well, and is lifted there.
    is_by_texts = channel == CALL_CHANNEL and (
        cause not in (NO_CALLS, "no-consent") and channel not in person.opted_out
    )
    if is_by_texts:
        return ChannelLine(channel, messages, _CALLS_FOLLOW_TEXTS, can_allow=False)
    block = Block(cause, person.opted_out_at.get(channel, 0))
    if blocked:
        block = next(each for each in blocked.blocks if each.reason == cause)
    is_final = channel == REPLY_CHANNEL and needs_start(deps, person)
    words = (
        wording.obstacle(Obstacle(channel, cause if cause in OBSTACLES else "opted-out")),
        _since(deps, wording, block) if block.at else "",
        _START if is_final else "",
    )
    return ChannelLine(channel, messages, " ".join(filter(None, words)), can_allow=not is_final)


def _since(deps: Dependencies, wording: Wording, block: Block) -> str:
    """The same page shows the reply that asked for the block, so the two use one clock."""
    reply = deps.store.get(PatientReply, block.reply) if block.reply else None
    zone = zone_for(deps, reply.site if reply else "")
    return f"This has been so since {wording.when(block.at, zone)}."
