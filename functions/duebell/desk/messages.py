"""A conversation's messages as the desk sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from duebell.config.model import Config
from duebell.content.messages import render_for
from duebell.content.templates import SAMPLE_LINKS
from duebell.content.variables import Subject
from duebell.desk.conversations import Conversation, Part
from duebell.desk.reply_lines import ReplyLine, reply_lines
from duebell.desk.wording import Wording
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.providers.lookups import text_checksum
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import ADDRESS_CAP, Reminder, State
from duebell.domain.replies.staff_text import StaffText
from duebell.domain.schedule.standing import OBSTACLES, Obstacle

_Status = tuple[bool, str]  # whether the text was lost, and that in words

_MAX_MESSAGES = 100
_NO_LINKS = dict.fromkeys(SAMPLE_LINKS, "")
_OUTCOMES: dict[str, _Status] = {
    "unknown": (False, "It may or may not have gone."),
    "sent": (False, "Sent."),
    "delivered": (False, "Arrived."),
    "undelivered": (True, "It did not arrive."),
    "failed": (True, "The provider refused it."),
}


@dataclass(frozen=True)
class SentLine:
    by: str  # empty for duebell's own
    text: str  # empty if its words are no longer known
    about: str  # what it said, for want of its words
    is_lost: bool
    status: str


@dataclass(frozen=True)
class Message:
    at: float
    when: str
    sent: SentLine | None = None
    reply: ReplyLine | None = None


def messages_in(talk: Conversation, wording: Wording, zone: ZoneInfo) -> list[Message]:
    """The latest, oldest first. An open reply is never left out."""
    deps, replies = talk.deps, talk.replies
    lines = zip(replies, reply_lines(deps, replies), strict=True)
    found = [Message(r.at, wording.when(r.at, zone), reply=line) for r, line in lines]
    sent = (*_automatic(talk, wording, zone), *_by_staff(talk, wording, zone))
    found += (Message(at, wording.when(at, zone), sent=line) for at, line in sent)
    found.sort(key=lambda each: each.at)
    still_open = [each for each in found[:-_MAX_MESSAGES] if each.reply and each.reply.open]
    return still_open + found[-_MAX_MESSAGES:]


def _automatic(
    talk: Conversation, wording: Wording, zone: ZoneInfo
) -> Iterator[tuple[float, SentLine]]:
    for parts, is_whole in talk.texts():
        notice, reminder, *_ = parts[0]
        quotes = (each.notice.quote for each in parts)
        said = "; ".join(filter(None, (wording.said(each, zone) for each in quotes if each)))
        kind = "An automatic answer." if reminder.is_answer else f'The "{reminder.template}" text.'
        text = _words(wording.config, parts) if is_whole else ""
        about = f"{kind} It said {said}." if said else kind
        yield notice.at, SentLine("", text, about, *_outcome(notice))


def _by_staff(
    talk: Conversation, wording: Wording, zone: ZoneInfo
) -> Iterator[tuple[float, SentLine]]:
    store = talk.deps.store
    reminders = store.get_many(Reminder, (each.reminder_id for each in talk.staff_texts))
    for text in talk.staff_texts:
        reminder = reminders.get(text.reminder_id)
        status = _status(text, reminder, wording, zone, talk.deps.runtime.now())
        yield text.at, SentLine(text.by, text.text, "", *status)


def _status(
    text: StaffText, reminder: Reminder | None, wording: Wording, zone: ZoneInfo, now: float
) -> _Status:
    if not reminder:
        return True, "It was not sent."
    if reminder.is_on_its_way:
        if REPLY_CHANNEL in wording.paused:
            return False, "No text goes while sending is paused."
        later = f"It goes {wording.when(text.at, zone)}, after quiet hours."
        return False, later if text.at > now else "Sending."
    if reminder.notices:
        return _outcome(reminder.notices[-1])
    if (reason := reminder.reason) in OBSTACLES:
        return True, f"It was not sent. {wording.obstacle(Obstacle(REPLY_CHANNEL, reason))}"
    if reason == ADDRESS_CAP:
        return True, "It was not sent. This phone has had its daily limit of texts."
    is_late = reminder.state is State.EXPIRED
    return True, "It could not be sent in time." if is_late else "It was not sent."


def _outcome(notice: Notice) -> _Status:
    return (True, "It was only a rehearsal.") if notice.is_rehearsal else _OUTCOMES[notice.outcome]


def _words(config: Config, parts: list[Part]) -> str:
    """A text's words are not stored. They are written again, and shown if its checksum agrees."""
    notice, reminder, person, _ = parts[0]
    subjects = [
        Subject(visit, quote.start_at, whose)
        for own, _, whose, visit in parts
        if visit and (quote := own.quote)
    ]
    for wording in (config, config.deployed):
        content = render_for(
            wording, reminder.template, REPLY_CHANNEL, person, subjects, _NO_LINKS, reminder.data
        )
        if content and text_checksum(content.text) == notice.checksum:
            return content.text
    return ""
