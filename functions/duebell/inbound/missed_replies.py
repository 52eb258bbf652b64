"""Fetches the replies that a provider could not hand over, from its own list of messages."""

from collections.abc import Sequence
from dataclasses import replace

from duebell.config.model import ChannelConfig
from duebell.domain.bookkeeping import ReplyCursor
from duebell.domain.channels import REPLY_CHANNEL
from duebell.domain.limits import CALL_LIMIT_S, FETCH_REPLIES_EVERY_S, TICK_WRAP_UP_S
from duebell.domain.providers.pacer import pacer_id
from duebell.domain.providers.provider import InboundText
from duebell.domain.record import DAY_S
from duebell.inbound.replies import apply_reply
from duebell.ports import Conflict, Dependencies, NotReady, ReplyList

_WEBHOOK_FIRST_S = 30  # The webhook goes first, since only it says what the vendor took for a STOP.
# A long gap is worked through in steps. If not even one fits in a run, they are halved.
_STEP_S, _MIN_STEP_S = 3600, 15
_LATEST_S = 1.5 * FETCH_REPLIES_EVERY_S
_OVERLAP_S = 5  # A list may select by one of a text's times, and show another.
_MAX_BEHIND_S = 3600


class RepliesBehind(Exception):
    """The list has not been read for an hour. This fails the run, which raises the alarm."""


def fetch_missed_replies(deps: Dependencies, lists: Sequence[ReplyList], ends_at: float) -> None:
    """`lists` has one for each of the channel's providers."""
    providers = deps.config.channels[REPLY_CHANNEL].providers
    stop_at = ends_at - CALL_LIMIT_S - TICK_WRAP_UP_S
    behind_s = [
        _catch_up(deps, pacer_id(REPLY_CHANNEL, is_backup=bool(n)), settings, listed, stop_at)
        for n, (settings, listed) in enumerate(zip(providers, lists, strict=True))
        if settings.vendor.lists_replies
    ]
    if max(behind_s, default=0) > _MAX_BEHIND_S:
        raise RepliesBehind


def _catch_up(
    deps: Dependencies, id: str, settings: ChannelConfig, listed: ReplyList, stop_at: float
) -> float:
    """Returns how far behind it still is. A list lags, so its latest part is read each time."""
    now = deps.runtime.now()
    until, complete_until = now - _WEBHOOK_FIRST_S, now - settings.vendor.lists_messages_in_s
    first = ReplyCursor(id=id, since=complete_until)
    cursor = deps.store.get(ReplyCursor, id) or deps.store.put(first)
    # An older reply may have been taken in and then deleted, and would take effect again.
    began_from = since = max(
        cursor.since, now - deps.config.retention.replies_days * DAY_S + _STEP_S
    )
    try:
        listed.prepare()
        if cursor.step_s:  # This run may not reach the present, where a new STOP would wait.
            _take_in(deps, listed, until - _LATEST_S, until, stop_at)
        while since < until and deps.runtime.now() < stop_at:
            step_s = cursor.step_s or _STEP_S
            step_until = min(until, since + step_s)
            if not _take_in(deps, listed, since - _OVERLAP_S, step_until, stop_at):
                step_s = max(_MIN_STEP_S, step_s // 2) if since == began_from else step_s
                cursor = _store(deps, cursor, cursor.since, step_s)
                break
            since, step_s = step_until, cursor.step_s if step_until < until else 0
            cursor = _store(deps, cursor, max(cursor.since, min(since, complete_until)), step_s)
    except NotReady as error:
        deps.runtime.log("replies-not-listed", provider=settings.provider, code=str(error))
    return complete_until - cursor.since


def _store(deps: Dependencies, cursor: ReplyCursor, since: float, step_s: int) -> ReplyCursor:
    """Runs seldom overlap, and if they do, either one's progress is good."""
    moved = replace(cursor, since=since, step_s=step_s)
    try:
        return deps.store.put(moved) if moved != cursor else cursor
    except Conflict:
        return moved


def _take_in(
    deps: Dependencies, listed: ReplyList, since: float, until: float, stop_at: float
) -> bool:
    """Returns whether all were taken in. One that came by the webhook changes nothing."""
    texts: list[InboundText] = []
    for page in listed.replies(since, until):
        texts += page
        if deps.runtime.now() >= stop_at:
            break
    for text in reversed(texts):
        if deps.runtime.now() >= stop_at + CALL_LIMIT_S:
            break
        apply_reply(deps, text)
    return deps.runtime.now() < stop_at
