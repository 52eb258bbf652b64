"""What patients wrote, and the front desk's work on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from duebell import table
from duebell.desk.reply_lines import ReplyLine, reply_lines
from duebell.domain.patients.consent import WRONG_NUMBER, Block
from duebell.domain.record import DAY_S, END_OF_TIME, epoch
from duebell.domain.replies.reply import PatientReply
from duebell.formats.records.fields import IsoTime, LocationKey, Reference
from duebell.inbound.holds import lift_hold
from duebell.inbound.replies import still_blocked_by
from duebell.inbound.responses import answer_of, record_reply, set_wrong_number
from duebell.operation import NotFound, Operation, Refusal
from duebell.ports import Dependencies, update
from duebell.privacy.consent import add_block, lift_blocks
from duebell.queries import first_page, keys_by_time, read_records
from duebell.reporting.totals import count_opt_out, uncount_opt_out

RECENT_DAYS = 7

_WORKLIST_PAGE = 50
_After = Annotated[str, Field(max_length=1024)] | None  # what the last page gave


@dataclass(frozen=True)
class RepliesPage:
    replies: list[ReplyLine]
    after: str | None


@dataclass(frozen=True)
class WorklistPage(RepliesPage):
    open: int  # on every page
    others: int
    first: int  # how many come before this page


@dataclass(frozen=True)
class Handled:
    reply: ReplyLine
    summary: str


class Replies(Operation[RepliesPage], name="replies", role="desk"):
    """Oldest first."""

    since: IsoTime | None = None
    open: bool = False
    location: LocationKey = ""
    after: _After = None

    def run(self, deps: Dependencies) -> RepliesPage:
        since_at = epoch(self.since) if self.since else 0
        found = _keys(deps, self.location, since_at, self.after, only_open=self.open)
        keys, after = first_page(found, deps.desk_page_size)
        replies = read_records(deps.store, PatientReply, keys)
        return RepliesPage(
            reply_lines(deps, [r for r in replies if r.is_open or not self.open]), after
        )


class Worklist(Operation[WorklistPage], name="worklist", role="desk"):
    """Every open reply, by site and oldest first. Then the week's others, newest first."""

    location: LocationKey = ""
    after: _After = None

    def run(self, deps: Dependencies) -> WorklistPage:
        since_at = deps.runtime.now() - RECENT_DAYS * DAY_S
        places = {
            key: f"1\t{END_OF_TIME - table.time_in(key):014.3f}\t{key}"
            for key in _keys(deps, self.location, since_at, None, only_open=False)
        }
        open_keys = set(_keys(deps, self.location, 0, None, only_open=True))
        places |= {key: f"0\t{table.location_in(key)}\t{key}" for key in open_keys}
        in_order = sorted(places, key=places.__getitem__)
        first = sum(place <= self.after for place in places.values()) if self.after else 0
        first = first if first < len(in_order) else 0
        keys = in_order[first : first + _WORKLIST_PAGE]
        replies = list(read_records(deps.store, PatientReply, keys))
        # The index may not yet show what was handled a moment ago.
        open_ids = set(map(table.id_in, open_keys)) - {r.id for r in replies if not r.is_open}
        replies.sort(key=lambda reply: not reply.is_open)
        after = places[keys[-1]] if in_order[first + _WORKLIST_PAGE :] else None
        counts = len(open_ids), len(in_order) - len(open_ids), first
        return WorklistPage(reply_lines(deps, replies), after, *counts)


class HandleReply(Operation[Handled], name="handle", role="desk-act"):
    """Marks a reply as handled, or else says what it is about. Safe to repeat."""

    id: Reference
    about: Reference | None = None  # a candidate's appointment, chart number or `choice`
    texts: Literal["stop", "allow"] | None = None

    def run(self, deps: Dependencies) -> Handled:
        if not (reply := deps.store.get(PatientReply, self.id)):
            raise NotFound(f"there is no reply {self.id}")
        if reply.next_check_at is not None:
            raise Refusal("it has only just come; try again in a minute")
        if self.texts and not reply.phone_key:
            raise Refusal("it is not linked to a phone; use `opt-out` or `opt-in`")
        said = []
        if self.about:
            reply = update(deps.store, reply, self._chosen)
            said.append("Filed.")
        if self.about and reply.is_answer and not reply.is_ambiguous and record_reply(deps, reply):
            effect = answer_of(reply)
            reply = update(deps.store, reply, lambda r: replace(r, effect=effect))
            said.append("Confirmed." if effect == "confirmed" else "It is on the call list.")
        if self.texts:
            reply, sentence = _stop(deps, reply) if self.texts == "stop" else _allow(deps, reply)
            said.append(sentence)
        if self.texts or not self.about or reply.effect == "confirmed":
            reply, sentence = _close(deps, reply)
            said.append(sentence)
        else:
            said.append("It is still open." if reply.is_open else "Marked as handled.")
        return Handled(reply_lines(deps, [reply])[0], " ".join(said))

    def _chosen(self, reply: PatientReply) -> PatientReply:
        named = [c for c in reply.candidates if self.about in (c.reminder, c.visit, c.recipient)]
        if not named:
            raise Refusal("about: must be the appointment or the chart of one of its candidates")
        return reply.narrowed_to(named)


def _keys(
    deps: Dependencies, location: str, since_at: float, after: str | None, *, only_open: bool
) -> Iterator[str]:
    """A reply of no known site is every site's, so that none is overlooked."""
    index: table.Index = "calendar" if only_open else "work"
    partition = table.OPEN_REPLIES if only_open else table.REPLIES
    keys = keys_by_time(deps.store, index, partition, since_at, END_OF_TIME, after)
    return (key for key in keys if not location or location in (table.sites_in(key) or [location]))


def _close(deps: Dependencies, reply: PatientReply) -> tuple[PatientReply, str]:
    """The hold is lifted first, so that a crash cannot leave it without an open reply."""
    said, now = "Marked as handled.", deps.runtime.now()
    if reply.is_holding and not (consent := lift_hold(deps, reply)).blocked_by:
        still_held = " Another reply from this phone still holds its texts."
        said += still_held if consent.is_held else " Texts to this phone are no longer held."
    purge_at = reply.purge_at or table.keep_until(PatientReply, deps.config, reply.at)

    def close(old: PatientReply) -> PatientReply:
        return replace(old, is_open=False, is_holding=False, handled_at=now, purge_at=purge_at)

    return update(deps.store, reply, close), said


def _stop(deps: Dependencies, reply: PatientReply) -> tuple[PatientReply, str]:
    add_block(deps.store, reply.phone_key, Block("stop", reply.at, reply.id))
    count_opt_out(deps, reply.phone_key, reply.at, reply.site)
    stopped = update(deps.store, reply, lambda r: replace(r, effect="opted-out"))
    return stopped, "This phone gets no more texts."


def _allow(deps: Dependencies, reply: PatientReply) -> tuple[PatientReply, str]:
    """Only what this reply blocked is lifted."""
    if reply.effect not in ("opted-out", "undone"):
        raise Refusal("this reply opted nobody out")
    consent = lift_blocks(deps.store, reply.phone_key, lambda block: block.reply == reply.id)
    if reply.meaning == WRONG_NUMBER and consent.blocked_by != WRONG_NUMBER:
        set_wrong_number(deps, reply, is_wrong=False)
    undone = update(deps.store, reply, lambda r: replace(r, effect="undone"))
    if reason := still_blocked_by(deps, reply, consent):
        return undone, f"Undone, but texts are still blocked ({reason})."
    uncount_opt_out(deps, reply.phone_key, reply.at)
    if reply.is_keyword:
        return undone, "Undone, but the provider sends nothing until they text START."
    return undone, "This phone gets texts again."
