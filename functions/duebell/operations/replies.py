"""What patients wrote, and the front desk's work on it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from duebell import table
from duebell.desk.reply_lines import ReplyLine, reply_line, reply_lines
from duebell.desk.site_keys import reply_keys
from duebell.desk.visibility import elsewhere, seen_candidates
from duebell.domain.patients.consent import WRONG_NUMBER, Block
from duebell.domain.record import DAY_S, epoch
from duebell.domain.replies.reply import Effect, PatientReply
from duebell.formats.records.fields import IsoTime, LocationKey, Reference
from duebell.inbound.holds import lift_hold
from duebell.inbound.replies import still_blocked_by
from duebell.inbound.responses import answer_of, record_reply, set_wrong_number
from duebell.operation import NotFound, Operation, Refusal
from duebell.ports import Dependencies, update
from duebell.privacy.consent import NEEDS_START, add_block, lift_blocks
from duebell.queries import first_page, read_records
from duebell.reporting.opt_outs import count_address_opt_out, uncount_opt_out

_RECENT_S = DAY_S
_MAX_OPEN, _MAX_OTHERS = 100, 30
_FILED = {
    "": "Filed.",
    "confirmed": "Filed. Confirmed.",
    "rebook": "Filed. It is on the call list.",
}
_After = Annotated[str, Field(max_length=1024)] | None  # what the last page gave


@dataclass(frozen=True)
class RepliesPage:
    replies: list[ReplyLine]
    after: str | None


@dataclass(frozen=True)
class WorklistView:
    open: list[ReplyLine]
    more_open: int  # These come up as the others are handled.
    others: list[ReplyLine]


@dataclass(frozen=True)
class Handled:
    reply: ReplyLine
    summary: str


class _Filed(NamedTuple):
    reply: PatientReply
    effect: Effect
    is_done: bool  # Nothing is left for this desk to do.


class Replies(Operation[RepliesPage], name="replies", role="desk"):
    """Oldest first."""

    since: IsoTime | None = None
    open: bool = False
    location: LocationKey = ""
    after: _After = None

    def run(self, deps: Dependencies) -> RepliesPage:
        since_at = epoch(self.since) if self.since else 0
        found = reply_keys(deps, self.location, since_at, self.after, only_open=self.open)
        keys, after = first_page(found, deps.desk_page_size)
        replies = read_records(deps.store, PatientReply, keys)
        here = (r for r in replies if self.location in ("", *(_sites(r) or [self.location])))
        return RepliesPage(
            reply_lines(deps, [r for r in here if r.is_open or not self.open]), after
        )


class Worklist(Operation[WorklistView], name="worklist", role="desk", staff="desk"):
    """The open replies, urgent ones first and then the oldest, and the latest that need nothing."""

    location: LocationKey = ""

    def run(self, deps: Dependencies) -> WorklistView:
        open_keys = list(reply_keys(deps, self.location, 0, None, only_open=True))
        open_keys.sort(key=lambda key: not table.is_urgent(key))
        since_at = deps.runtime.now() - _RECENT_S
        recent = reply_keys(deps, self.location, since_at, None, only_open=False)
        open_ids = set(map(table.id_in, open_keys))
        others = [key for key in recent if table.id_in(key) not in open_ids][::-1]
        # The index lags, so the replies themselves say which are open.
        keys = (*open_keys[:_MAX_OPEN], *others[:_MAX_OTHERS])
        lines = reply_lines(deps, list(read_records(deps.store, PatientReply, keys)))
        return WorklistView(
            open=sorted((x for x in lines if x.open), key=lambda x: (not x.urgent, x.at)),
            more_open=len(open_keys[_MAX_OPEN:]),
            others=[x for x in lines if not x.open],
        )


class ShowReply(Operation[ReplyLine], name="reply", role="desk", staff="desk"):
    id: Reference

    def run(self, deps: Dependencies) -> ReplyLine:
        return reply_line(deps, _reply(deps, self.id))


class HandleReply(Operation[Handled], name="handle", role="desk-act", staff="desk"):
    """Marks a reply as handled, or else says what it is about. Safe to repeat."""

    id: Reference
    about: Reference | None = None  # a candidate's appointment, chart number or `choice`
    about_all: bool = False
    texts: Literal["stop", "allow"] | None = None

    def run(self, deps: Dependencies) -> Handled:
        reply, is_filing = _reply(deps, self.id), self.about or self.about_all
        if reply.next_check_at is not None:
            raise Refusal("it has only just come; try again in a minute")
        if self.texts and not reply.phone_key:
            raise Refusal("it is not linked to a phone; use `opt-out` or `opt-in`")
        if self.texts == "allow":
            _check_undoable(reply)
        said, is_done = [], not is_filing
        if is_filing:
            file = self._file_shared if elsewhere(deps, reply.shown_to) else self._file
            reply, effect, is_done = file(deps, reply)
            said.append(_FILED[effect])
        if self.texts:
            reply, sentence = _stop(deps, reply) if self.texts == "stop" else _allow(deps, reply)
            said.append(sentence)
        if self.texts or is_done:
            reply, sentence = _close(deps, reply)
            said.append(sentence)
        else:
            said.append("It is still open." if reply.is_open else "Marked as handled.")
        return Handled(reply_line(deps, reply), " ".join(said))

    def _file(self, deps: Dependencies, reply: PatientReply) -> _Filed:
        reply = update(deps.store, reply, partial(self._chosen, deps))
        if effect := _take_effect(deps, reply):
            reply = update(deps.store, reply, lambda r: replace(r, effect=effect))
        return _Filed(reply, effect, is_done=reply.effect == "confirmed")

    def _file_shared(self, deps: Dependencies, reply: PatientReply) -> _Filed:
        """Another site's patient may have written, so the stored reply stays as it is."""
        if not reply.is_answer:
            raise Refusal("it may be about another site's patient, so it cannot be filed here")
        effect = _take_effect(deps, self._chosen(deps, reply))
        return _Filed(reply, effect, is_done=effect == "confirmed")

    def _chosen(self, deps: Dependencies, reply: PatientReply) -> PatientReply:
        shown = seen_candidates(deps, reply)
        if self.about_all:
            if self.about or not shown:
                raise Refusal("about_all: needs a reply that has candidates, and no `about`")
            return reply.about_all(shown)
        named = [c for c in shown if self.about in (c.reminder, c.visit, c.recipient)]
        if not named:
            raise Refusal("about: must be the appointment or the chart of one of its candidates")
        return reply.narrowed_to(named)


def _take_effect(deps: Dependencies, reply: PatientReply) -> Effect:
    is_clear = reply.is_answer and not reply.is_ambiguous
    return answer_of(reply) if is_clear and record_reply(deps, reply) else ""


def _sites(reply: PatientReply) -> list[str]:
    return [each.site for each in reply.shown_to if each.site]


def _reply(deps: Dependencies, id: str) -> PatientReply:
    if reply := deps.store.get(PatientReply, id):
        return reply
    raise NotFound(f"there is no reply {id}")


def _close(deps: Dependencies, reply: PatientReply) -> tuple[PatientReply, str]:
    """The hold is lifted first, so that a crash cannot leave it without an open reply."""
    said, now = "Marked as handled.", deps.runtime.now()

    def close_here(old: PatientReply) -> PatientReply:
        if not (others := elsewhere(deps, old.open_for)):
            return old
        return replace(old, handled_by=tuple(each for each in old.shown_to if each not in others))

    if reply.is_open and elsewhere(deps, (reply := update(deps.store, reply, close_here)).open_for):
        return reply, "Marked as handled here. It stays open for another site."
    if reply.is_holding and not (consent := lift_hold(deps, reply)).blocked_by:
        still_held = " Another reply from this phone still holds its texts."
        said += still_held if consent.is_held else " Texts to this phone are no longer held."
    purge_at = reply.purge_at or table.keep_until(PatientReply, deps.config, reply.at)

    def close(old: PatientReply) -> PatientReply:
        return replace(old, is_open=False, is_holding=False, handled_at=now, purge_at=purge_at)

    return update(deps.store, reply, close), said


def _stop(deps: Dependencies, reply: PatientReply) -> tuple[PatientReply, str]:
    add_block(deps.store, reply.phone_key, Block("stop", reply.at, reply.id))
    count_address_opt_out(deps, reply.phone_key, reply.at, reply.site)
    stopped = update(deps.store, reply, lambda r: replace(r, effect="opted-out"))
    return stopped, "This phone gets no more texts."


def _check_undoable(reply: PatientReply) -> None:
    if reply.effect not in ("opted-out", "undone"):
        raise Refusal("this reply opted nobody out")
    if reply.is_keyword:
        raise Refusal(NEEDS_START)


def _allow(deps: Dependencies, reply: PatientReply) -> tuple[PatientReply, str]:
    """Only what this reply blocked is lifted."""
    consent = lift_blocks(deps.store, reply.phone_key, lambda block: block.reply == reply.id)
    if reply.meaning == WRONG_NUMBER and consent.blocked_by != WRONG_NUMBER:
        set_wrong_number(deps, reply, is_wrong=False)
    undone = update(deps.store, reply, lambda r: replace(r, effect="undone"))
    if reason := still_blocked_by(deps, reply, consent):
        return undone, f"Undone, but texts are still blocked ({reason})."
    uncount_opt_out(deps, reply.phone_key, reply.at, reply.at)
    return undone, "This phone gets texts again."
