"""A reply as the front desk sees it: who wrote, about which visit, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from duebell.desk.visibility import elsewhere, seen_candidates, sees, sees_reply
from duebell.desk.wording import Wording
from duebell.domain.patients.recipient import Recipient
from duebell.domain.record import utc
from duebell.domain.replies.reply import Candidate, PatientReply
from duebell.domain.replies.reply_words import STOP_KEYWORDS, as_keyword
from duebell.ports import Dependencies

_EFFECTS = {
    "confirmed": "Confirmed.",
    "rebook": "They asked for another time, so the visit was put on the call list.",
    "opted-in": "They asked for texts again.",
    "undone": "The desk has undone this opt-out.",
}
_WITHOUT_EFFECT = {
    "doubtful": "This was not understood, and may be an opt-out.",
    "start": "They asked for texts again, but they are blocked for another reason.",
    "confirm": "Nothing is confirmed.",
    "rebook": "They want another time. Nothing was put on the call list.",
}
_REOPENED = "It may take back a confirmation, so that no longer counts."
_ELSEWHERE = "It may also be about a visit at another site."
_SEVERAL_SITES = "It concerns several sites, and each handles it for its own patient."
_HOLDING = (
    "Reminders to this phone are on hold until you handle this reply. If it should get no more, as"
    " after a death, a move or a wish to stop, choose Stop texts. After Done, the reminders go out."
)


@dataclass(frozen=True)
class CandidateLine:
    choice: str  # give it as `about` to choose this one
    recipient: str
    name: str
    appointment: str
    visit: str  # as the text gave it
    patient: str  # their key, for `told`


@dataclass(frozen=True)
class ReplyLine:
    id: str
    at: str
    when: str  # on its site's clock
    phone: str
    text: str
    recipient: str  # these three are empty unless they are certain
    reminder: str
    appointment: str
    location: str  # each site that it may be about
    meaning: str
    effect: str
    note: str
    open: bool
    holds_texts: bool
    ambiguous: bool
    can_undo: bool
    candidates: list[CandidateLine]
    can_file: bool
    urgent: bool
    conversation: str  # the phone's key


def reply_lines(deps: Dependencies, replies: Sequence[PatientReply]) -> list[ReplyLine]:
    """Of those that the viewer may see."""
    return _lines(deps, [each for each in replies if sees_reply(deps, each)])


def reply_line(deps: Dependencies, reply: PatientReply) -> ReplyLine:
    """For a reply that the dispatcher has let the viewer see."""
    return _lines(deps, [reply])[0]


def zone_for(deps: Dependencies, site: str) -> ZoneInfo:
    """A time is on its own site's clock, or else on that of the desk that is looking."""
    return deps.config.zone_of(site or (deps.viewer.site if deps.viewer else ""))


def _lines(deps: Dependencies, replies: Sequence[PatientReply]) -> list[ReplyLine]:
    keys = (each.recipient_key for reply in replies for each in reply.candidates)
    people, wording = deps.store.get_many(Recipient, keys), Wording(deps.config)
    return [_line(deps, wording, reply, people) for reply in replies]


def _line(
    deps: Dependencies, wording: Wording, reply: PatientReply, people: Mapping[str, Recipient]
) -> ReplyLine:
    shown, is_shared = seen_candidates(deps, reply), bool(elsewhere(deps, reply.shown_to))
    is_open = reply.is_open and sees(deps, reply.open_for, needs_work=True)
    is_whole = len(shown) == len(reply.candidates)
    is_one_visit = len(shown) == 1 and is_whole and not reply.is_ambiguous
    choices = {each.subject: each for each in shown}.values()
    notes = _notes(reply, is_open=is_open, is_partly_hidden=is_shared or not is_whole)
    zone = zone_for(deps, reply.site)
    sites = sorted({each.quote.location for each in shown if each.quote} - {""})
    return ReplyLine(
        id=reply.id,
        at=utc(reply.at),
        when=wording.when(reply.at, zone),
        phone=reply.phone,
        text=reply.text,
        recipient=reply.recipient,
        reminder=reply.reminder,
        appointment=reply.candidates[0].visit if is_one_visit else "",
        location=" or ".join(map(wording.site, sites)),
        meaning=reply.meaning,
        effect=reply.effect,
        note=" ".join(filter(None, notes)),
        open=is_open,
        holds_texts=reply.is_holding,
        ambiguous=reply.is_ambiguous,
        can_undo=reply.effect == "opted-out" and bool(reply.phone_key) and not reply.is_keyword,
        candidates=[_candidate(wording, zone, each, people) for each in choices],
        can_file=is_open and reply.is_ambiguous and (reply.is_answer or not is_shared),
        urgent=is_open and reply.is_urgent,
        conversation=reply.phone_key,
    )


def _candidate(
    wording: Wording, zone: ZoneInfo, candidate: Candidate, people: Mapping[str, Recipient]
) -> CandidateLine:
    quote, key = candidate.quote, candidate.recipient_key
    visit = wording.quoted(quote._replace(is_cancelled=False), zone) if quote else ""
    if candidate.reminder and not quote:
        visit = f"the text of {wording.when(candidate.texted_at, zone)}"
    remarks = {"cancelled": quote and quote.is_cancelled, "old number": candidate.has_left}
    said = ", ".join(remark for remark, applies in remarks.items() if applies)
    return CandidateLine(
        choice=candidate.reminder or candidate.visit or candidate.recipient,
        recipient=candidate.recipient,
        name=people[key].name if key in people else "",
        appointment=candidate.visit,
        visit=f"{visit} ({said})" if said else visit,
        patient=key,
    )


def _notes(reply: PatientReply, *, is_open: bool, is_partly_hidden: bool) -> list[str]:
    if is_partly_hidden:  # What came of it at another site is not this site's news.
        is_own_news = (is_open and not reply.is_answer) or reply.effect == "opted-out"
        return [_outcome(reply), _ELSEWHERE] if is_own_news else [_ELSEWHERE]
    # One site may have filed a request to rebook already, of which the reply keeps no trace.
    may_be_filed = reply.meaning == "rebook" and len(reply.sites) > 1
    if reply.is_ambiguous and (reply.handled_by or may_be_filed):
        return [_SEVERAL_SITES] if reply.is_answer else [_outcome(reply), _SEVERAL_SITES]
    return [_outcome(reply), _REOPENED if reply.has_reopened else "", _caveat(reply)]


def _outcome(reply: PatientReply) -> str:
    if reply.is_holding and not reply.effect:
        return _HOLDING
    if reply.effect != "opted-out":
        return _EFFECTS.get(reply.effect) or _WITHOUT_EFFECT.get(reply.meaning, "")
    if reply.meaning == "wrong-number":
        return "Taken as a wrong number, so texts to it were stopped. Find the right one."
    if not reply.is_keyword:
        return "Taken as an opt-out, so texts to this phone were stopped."
    stopped = "Texts to this phone were stopped, until they text START."
    if reply.is_open and reply.was_fetched:
        stopped += " This came late. If they have texted START since, have them text it again."
    if reply.is_open and as_keyword(reply.text) not in STOP_KEYWORDS:
        stopped += " If they meant the visit, call them: it is still booked."
    return stopped


def _caveat(reply: PatientReply) -> str:
    if not reply.phone:
        return "Its words and its number were erased or lost before anybody had read it."
    if not reply.text:
        return "This phone wrote. The words were removed when a patient who used it was erased."
    if reply.has_more_candidates:
        return "Somebody who is not shown here may have written it."
    if not reply.candidates and not reply.recipient:
        return "No patient is known at this number."
    if reply.may_answer_staff:
        return "It may answer the desk's text. If it is about a visit, say which."
    if reply.is_ambiguous and len(reply.candidates) == 1:
        return "This is no longer the patient's number, so somebody else may have written it."
    if reply.is_ambiguous:
        return "It could be about any of these."
    if reply.is_answer and not reply.effect:
        has_visit = any(each.quote for each in reply.candidates)
        why = "The visit has changed, passed or had a later answer, or this is a wrong number."
        return why if has_visit else "It answers no text about a visit."
    return ""
