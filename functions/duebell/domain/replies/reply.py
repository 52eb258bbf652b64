"""A text from a patient, and what it may be about."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from duebell.domain.record import Maintained, Record
from duebell.domain.reminders.notices import Quote
from duebell.domain.replies.urgent import sounds_urgent
from duebell.domain.staff import Audience, narrowest

Meaning = Literal["stop", "wrong-number", "doubtful", "start", "confirm", "rebook", "other"]
Effect = Literal["", "opted-out", "opted-in", "confirmed", "rebook", "undone"]

# The answer to a confirmation may use these, which say only what the patient has just confirmed.
THANKS_VARIABLES = frozenset(("start_day", "start_date", "start_time"))

_MAX_FORMER_HOLDERS = 20


class Candidate(NamedTuple):
    """Somebody who may have written, and any text to them that they may be answering."""

    recipient_key: str
    recipient: str
    reminder: str = ""
    claim: str = ""  # names the text, which may be about several visits
    texted_at: float = 0
    has_arrived: bool = False  # as a receipt shows
    visit: str = ""
    quote: Quote | None = None
    has_left: bool = False  # this phone is no longer theirs
    # Where the visit was when the reply came, or else where the patient has had any.
    audiences: tuple[Audience, ...] = ()

    @property
    def shown_to(self) -> tuple[Audience, ...]:
        """Empty means everybody."""
        site = self.quote.location if self.quote else ""
        return self.audiences or (Audience(site),) * bool(site)

    @property
    def subject(self) -> tuple[object, ...]:
        """Equal for texts that the front desk could not tell apart."""
        slot = self.quote and (self.quote.start_at, self.quote.location, self.quote.is_cancelled)
        return self.recipient_key, self.visit, slot


@dataclass(frozen=True, kw_only=True)
class PatientReply(Maintained):
    """A reply is stored before it takes effect, and has a `next_check_at` until it has."""

    KIND = "reply"

    at: float
    # This is the writer's key if only one person can have written, and otherwise `phone_key`.
    recipient_key: str
    recipient: str = ""
    reminder: str = ""  # the one that it answers, if that is certain
    phone: str = field(default="", repr=False)
    phone_key: str = ""
    text: str = field(default="", repr=False)  # empty once a candidate was erased
    meaning: Meaning = "other"
    is_keyword: bool = False  # the vendor answers these itself
    was_fetched: bool = False  # The provider could not hand it over when it came.
    candidates: tuple[Candidate, ...] = ()
    # Other possible writers were erased, or are too many to list.
    has_more_candidates: bool = False
    may_answer_staff: bool = False  # A "yes" may be to the desk's question, and not to a reminder.
    # It may also be about a visit that is no candidate, or answer a text from these sites' staff.
    other_audiences: tuple[Audience, ...] = ()
    handled_by: tuple[Audience, ...] = ()  # It stays open until each of its sites has handled it.
    is_about_all: bool = False  # The desk has said that it is about every one of its candidates.
    effect: Effect = ""
    has_reopened: bool = False  # It took back a visit's confirmation.
    is_open: bool = False  # the front desk has to look at it
    # It holds its phone's reminders. Until it is handled it has no `purge_at`, or the hold would
    # outlast the only line that can lift it.
    is_holding: bool = False
    handled_at: float = 0

    @classmethod
    def blank(cls, id: str, at: float, phone_key: str) -> Self:
        """Stands on the worklist for a reply that holds texts, and that was lost or erased."""
        reply = cls(id=id, at=at, recipient_key=phone_key, phone_key=phone_key, meaning="doubtful")
        return replace(reply, is_open=True, is_holding=True)

    @property
    def is_answer(self) -> bool:
        return self.meaning in ("confirm", "rebook")

    @property
    def is_ambiguous(self) -> bool:
        """A C or an R answers a whole text. Any other words are about one visit of it."""
        options = {
            each.claim if self.is_answer and each.claim else each for each in self.candidates
        }
        has_left = any(each.has_left for each in self.candidates)
        is_open_choice = len(options) > 1 and not self.is_about_all
        return is_open_choice or has_left or self.has_more_candidates or self.may_answer_staff

    @property
    def is_urgent(self) -> bool:
        return self.is_open and sounds_urgent(self.text)

    @property
    def shown_to(self) -> tuple[Audience, ...]:
        """Empty means everybody. A patient's own words may give a confidential visit away."""
        every = {*self.other_audiences, *(to for each in self.candidates for to in each.shown_to)}
        return tuple(sorted(every)) if self.is_answer or self.is_keyword else narrowest(every)

    @property
    def open_for(self) -> tuple[Audience, ...]:
        """If the reply is open, these have still to handle it."""
        return tuple(each for each in self.shown_to if each not in self.handled_by) or self.shown_to

    @property
    def sites(self) -> list[str]:
        return sorted({each.quote.location for each in self.candidates if each.quote} - {""})

    @property
    def site(self) -> str:
        """The site that the reply is about, or empty unless there is exactly one."""
        return "" if self.sites[1:] else "".join(self.sites)

    def about(self, candidates: tuple[Candidate, ...], *, has_more: bool = False) -> Self:
        reply = replace(self, candidates=candidates, has_more_candidates=has_more)
        people = {(each.recipient_key, each.recipient) for each in candidates}
        is_known = len(people) == 1 and not (has_more or any(c.has_left for c in candidates))
        key, reference = people.pop() if is_known else (self.phone_key, "")
        reminder = candidates[0].reminder if candidates and not reply.is_ambiguous else ""
        return replace(reply, recipient_key=key, recipient=reference, reminder=reminder)

    def narrowed_to(self, named: Sequence[Candidate]) -> Self:
        """Keeps the candidates that the desk chose. A C or an R covers their whole text."""
        if len({(each.recipient_key, each.visit) for each in named}) == 1:
            claims = {each.claim for each in self.candidates if each.subject == named[-1].subject}
            texts = ({c.subject for c in self.candidates if c.claim == each} for each in claims)
            subjects = set.intersection(*texts) if self.is_answer and named[-1].claim else set()
            latest = [each for each in self.candidates if each.subject == named[-1].subject][-1]
            own = (each for each in self.candidates if each.claim == latest.claim)
            named = [each for each in own if each == latest or each.subject in subjects]
        elif self.is_answer:
            claims = {each.claim for each in named} - {""}
            named = [each for each in self.candidates if each in named or each.claim in claims]
        return self._filed(named)

    def about_all(self, named: Sequence[Candidate]) -> Self:
        """Keeps the latest text about each visit. Nobody confirms one that is cancelled."""
        latest = {(each.recipient_key, each.visit): each for each in named}.values()
        booked = [each for each in latest if each.quote and not each.quote.is_cancelled]
        kept = booked if booked and self.meaning == "confirm" else list(latest)
        return replace(self._filed(kept), is_about_all=True)

    def _filed(self, named: Sequence[Candidate]) -> Self:
        settled = replace(self, may_answer_staff=False, is_about_all=False, other_audiences=())
        return settled.about(tuple(each._replace(has_left=False) for each in named))

    def without(self, erased_key: str) -> Self:
        """What is left when somebody who may have written it is erased: that this phone wrote."""
        others = tuple(each for each in self.candidates if each.recipient_key != erased_key)
        return replace(self, text="", other_audiences=()).about(others, has_more=True)


@dataclass(frozen=True, kw_only=True)
class FormerHolders(Record):
    """Those who had the phone whose key is `id`, and so may still write from it."""

    KIND = "former-holders"

    # The keys are recipients' keys. For an erased person, the value is the time of the last visit
    # or text that this phone was told of.
    holders: dict[str, float] = field(default_factory=dict)

    def with_holder(self, key: str, texted_until: float, purge_at: int) -> Self:
        others = [each for each in self.holders.items() if each[0] != key][-_MAX_FORMER_HOLDERS:]
        own = max(texted_until, self.holders.get(key, 0))
        purge_at = max(purge_at, self.purge_at or 0)
        return replace(self, holders=dict(others) | {key: own}, purge_at=purge_at)
