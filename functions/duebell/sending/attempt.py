"""One call to the provider: slot, claim, last checks, the call itself, and its outcome."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Concatenate, ParamSpec

from duebell.config.model import ChannelConfig
from duebell.domain.channels import REPLY_CHANNEL, TRAITS
from duebell.domain.limits import CALL_LIMIT_S
from duebell.domain.patients.consent import LANDLINE
from duebell.domain.providers.backoff import retry_delay_s
from duebell.domain.providers.health import KnownCall
from duebell.domain.providers.lookups import text_checksum
from duebell.domain.providers.probes import Probe
from duebell.domain.providers.provider import OutboundMessage, Outcome, SendResult
from duebell.domain.providers.slots import Slot
from duebell.domain.providers.trouble import SendRequest
from duebell.domain.reminders import transitions
from duebell.domain.reminders.notices import Notice
from duebell.domain.reminders.reminder import CALL_LIMIT, Reminder, State
from duebell.domain.reminders.transitions import NOT_CALLED, RetryRules
from duebell.ports import Dependencies, NotReady, Provider, QueueDelivery, update
from duebell.privacy.consent import block
from duebell.sending.blocked import Blocked, OtherChannels, Stop, Unwanted, Wait
from duebell.sending.calls.lines import Lines
from duebell.sending.caps import check_caps, uncount
from duebell.sending.message import Draft, check_again, draft_message
from duebell.sending.pacing import NoSlot, Pacing
from duebell.sending.read_ahead import Records, with_cached_reads

P = ParamSpec("P")

_WRITE_TRIES = 3
_KNOWN_CALL_S = 600
_MAX_CHECKS_AGE_S = 5  # After a longer wait for another slot, the last checks are made again.
_BLOCK_REASONS = {Outcome.OPTED_OUT: "stop", Outcome.BAD_ADDRESS: "bad-address"}
NOT_FOR_BACKUP = NoSlot(0, "not-for-backup")


@dataclass
class SendTask:
    """A reminder in a sender's hands."""

    deps: Dependencies
    delivery: QueueDelivery
    token: str
    reminder: Reminder  # as it last stood in the table
    read_ahead: Records | None = None  # read with the whole batch; serves only the first draft

    @property
    def is_owned(self) -> bool:
        """Whether this queue message is still the one that should send the reminder."""
        return self.reminder.awaits(self.token)

    def apply(
        self,
        transition: Callable[Concatenate[Reminder, float, P], Reminder],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Writes a transition, with retries, since a lost write becomes a needless `unknown`."""

        def move(reminder: Reminder) -> Reminder:
            return transition(reminder, self.deps.runtime.now(), *args, **kwargs)

        for tries_left in reversed(range(_WRITE_TRIES)):
            try:
                self.reminder = update(self.deps.store, self.reminder, move)
                return
            except Exception:
                if not tries_left:
                    raise


@dataclass
class CallStats:
    """The results of a batch's calls, for the metrics."""

    outcomes: Counter[Outcome] = field(default_factory=Counter)
    # These are the segments that may have gone, by site.
    segments: Counter[str] = field(default_factory=Counter)
    capped: int = 0
    lateness_s: float | None = None  # This is how late the last accepted message was.


@dataclass(frozen=True)
class Ready:
    """A call that may start now."""

    slot: Slot
    message: OutboundMessage


@dataclass(frozen=True)
class Attempts:
    """Makes one provider's calls of one batch."""

    deps: Dependencies
    settings: ChannelConfig
    provider: Provider
    pacing: Pacing
    other: Pacing | None  # This paces the channel's other provider, if it has one.
    backs_a_webhook: bool  # a webhook has its own addresses and texts, which its backup may lack
    stats: CallStats = field(default_factory=CallStats)

    def attempt(
        self,
        task: SendTask,
        give_up_at: float,
        max_wait_s: float = math.inf,
        *,
        has_alternative: bool = False,
    ) -> NoSlot | None:
        """Makes one call at most. The task shows what came of it, unless there was no slot."""
        draft = None
        if needs_a_draft(self.settings, task.reminder):
            if not isinstance(drafted := self._draft(task), Draft):
                lacks_address_or_text = isinstance(drafted, Stop) and drafted.state is State.FAILED
                if lacks_address_or_text and self.backs_a_webhook:
                    return NOT_FOR_BACKUP
                _apply_blocked(task, drafted)
                return None
            draft = drafted
        not_ready = self._prepare()
        latest = min(give_up_at, self.deps.runtime.now() + max_wait_s)
        if self._lines and not self._lines.wait_for_one(latest):
            return NoSlot(self.deps.runtime.now(), "lines-busy")
        slot = self.pacing.wait_for_slot(draft.message.units if draft else 1, latest)
        if isinstance(slot, NoSlot):
            return slot
        companions = [replace(task, reminder=p.reminder) for p in draft.parts[1:]] if draft else []
        probe: Probe | None = "reminder"
        if slot.is_probe:
            probe = self.pacing.choose_probe(task.reminder, has_alternative=has_alternative)
        if not_ready:
            self._report(slot, task.reminder, "", not_ready)
        elif probe == "check":
            self.pacing.report_check(slot, has_answered=self.provider.answers())
        elif probe and (ready := self._claim([task, *companions], draft, slot, give_up_at)):
            self._call([task, *companions], ready.slot, ready.message)
        return None

    @property
    def _lines(self) -> Lines | None:
        return Lines(self.deps) if self.settings.vendor.reports_calls else None

    def _draft(self, task: SendTask) -> Draft | Blocked:
        """A draft is checked again after the claim, so only a refusal has to be up to date."""
        records, task.read_ahead = task.read_ahead, None
        early = records and draft_message(with_cached_reads(self.deps, records), task.reminder)
        return early if isinstance(early, Draft) else draft_message(self.deps, task.reminder)

    def _prepare(self) -> SendResult | None:
        try:
            self.provider.prepare()
        except NotReady as error:
            return SendResult(Outcome.ACCOUNT_PROBLEM, str(error))
        return None

    def _claim(
        self, tasks: list[SendTask], draft: Draft | None, slot: Slot, give_up_at: float
    ) -> Ready | None:
        """The call, if every reminder in it is now ours and nothing stands against sending."""
        claim, verdict = self.deps.runtime.token(), None
        if self._lines and not self._lines.take(claim):
            return None

        def take(index: int) -> bool:
            return self._claim_one(tasks[index], index, draft, claim)

        try:
            # All senders claim the same reminder first, so that two never split a family's message.
            first, *rest = sorted(range(len(tasks)), key=lambda n: tasks[n].reminder.id)
            if take(first) and all(self.deps.runtime.gather(take, rest)):
                claimed = [task.reminder for task in tasks]
                verdict = self._get_ready(claimed, draft, slot, give_up_at)
        finally:
            if not isinstance(verdict, Ready):
                _apply_to_all(tasks, partial(transitions.release, claim=claim, reason=NOT_CALLED))
                self._free_line(claim)
        if verdict is None or isinstance(verdict, Ready):
            return verdict
        _apply_blocked(tasks[0], verdict)
        return None

    def _free_line(self, claim: str) -> None:
        if self._lines:
            self._lines.free(claim)

    def _claim_one(self, task: SendTask, index: int, draft: Draft | None, claim: str) -> bool:
        """Index 0 is the reminder whose message it is. The rest are its companions."""
        settings, now = self.settings, round(self.deps.runtime.now(), 3)
        channel = (draft.parts[0] if draft else task).reminder.channel
        notice = Notice(claim, now, channel, settings.provider, settings.vendor.needs_receipt)
        notice = notice._replace(is_backup=self.pacing.is_backup)
        notice = draft.notice_for(draft.parts[index], notice) if draft else notice
        if draft and draft.message.to and channel == REPLY_CHANNEL and index == 0:
            notice = notice._replace(checksum=text_checksum(draft.message.content.text))
        if index > 0:
            task.apply(transitions.join, notice=notice)
        else:
            # Only the provider that had the first call would know the second for a repeat.
            is_same_provider = task.reminder.was_with_backup == self.pacing.is_backup
            token, idempotent = task.token, settings.idempotent and is_same_provider
            task.apply(
                transitions.claim, token=token, claim=claim, idempotent=idempotent, notice=notice
            )
        return task.reminder.state is State.SENDING and task.reminder.claim == claim

    def _get_ready(
        self, claimed: list[Reminder], draft: Draft | None, slot: Slot, give_up_at: float
    ) -> Ready | Blocked | None:
        runtime = self.deps.runtime
        verdict, checked_at = self._last_checks(claimed, draft), runtime.now()
        while isinstance(verdict, OutboundMessage) and not self.pacing.still_allows(slot):
            # On a slow table, claiming several reminders can outlast a slot every time. So they
            # stay claimed while the sender takes another.
            if len(claimed) == 1 or not (renewed := self.pacing.renew(slot, give_up_at)):
                return None
            slot = renewed
            if runtime.now() > checked_at + _MAX_CHECKS_AGE_S:
                verdict, checked_at = self._last_checks(claimed, draft), runtime.now()
        if not isinstance(verdict, OutboundMessage):
            return verdict
        # The claim may have been slow, or this process frozen.
        call_by = min(verdict.deliver_by, *(each.held_until - CALL_LIMIT_S for each in claimed))
        return Ready(slot, verdict) if runtime.now() < call_by else None

    def _last_checks(
        self, claimed: list[Reminder], draft: Draft | None
    ) -> OutboundMessage | Blocked | None:
        """Made after the claim, so that whatever was confirmed before it is obeyed."""
        address_key = draft.message.address_key if draft else ""
        if not isinstance(final := check_again(self.deps, claimed, address_key), Draft):
            return final
        # The notices were written from the draft, and would now be wrong.
        if draft and not final.says_the_same_as(draft):
            return None
        message = final.message
        if cap := check_caps(self.deps, claimed[0], message.address_key):
            self.stats.capped += cap.reason != CALL_LIMIT  # That one is met every day.
            return cap
        return message

    def _call(self, tasks: list[SendTask], slot: Slot, message: OutboundMessage) -> None:
        runtime, reminder = self.deps.runtime, tasks[0].reminder
        result = self.provider.send(message)
        # If the writes below fail, this line is an operator's evidence.
        runtime.log("called", id=message.id, outcome=result.outcome, code=result.code)
        if result.outcome is Outcome.ACCEPTED:
            self.stats.lateness_s = max(0.0, runtime.now() - reminder.wanted_at)
        may_have_gone = result.outcome in (Outcome.ACCEPTED, Outcome.UNKNOWN)
        if may_have_gone and reminder.notices:
            notice = reminder.notices[-1]
            self.stats.segments[notice.quote.location if notice.quote else ""] += notice.segments
        # The gate keeps a Retry-After. The reminder need not, if another provider can take it.
        wait_s = None if self.other else result.retry_after_s
        retry_at = runtime.now() + retry_delay_s(wait_s, reminder.attempts, runtime.random())
        other_is_up = False
        try:
            # The pacer hears the result first, since other senders are about to call.
            result = self._report(slot, reminder, message.address_key, result)
            if message.address_key and result.outcome in _BLOCK_REASONS:
                why = LANDLINE if result.is_landline else _BLOCK_REASONS[result.outcome]
                block(self.deps, message.address_key, why)
            if not may_have_gone:
                other_is_up = bool(self.other and not self.other.is_down)
                uncount(self.deps, reminder, message.address_key)
                self._free_line(message.claim)
        finally:
            attempts, idempotent = self.settings.attempts, self.settings.idempotent
            rules = RetryRules(retry_at, attempts, idempotent, self.pacing.is_backup, other_is_up)
            record = partial(
                transitions.record_result, claim=message.claim, result=result, rules=rules
            )
            _apply_to_all(tasks, record)

    def _report(
        self, slot: Slot, reminder: Reminder, address: str, result: SendResult
    ) -> SendResult:
        call = SendRequest(
            reminder.id,
            address or reminder.recipient_key,
            slot.at,
            reminder.ambiguous_refusal,
            if_taken=self._as_known_call(reminder, slot.at) if self.settings.has_lookup else None,
        )
        judged = self.pacing.report(slot, call, result)
        self.stats.outcomes[judged.outcome] += 1
        return judged

    def _as_known_call(self, reminder: Reminder, at: float) -> KnownCall:
        """It is kept for longer than a list can lag, or a lookup might never find one."""
        replace_at = at + max(_KNOWN_CALL_S, self.settings.vendor.lists_messages_in_s)
        return KnownCall(
            recipient_key=reminder.recipient_key, claim=reminder.claim, replace_at=replace_at
        )


def needs_a_draft(settings: ChannelConfig, reminder: Reminder) -> bool:
    """The rate may count segments, a claim records what is said, and a call must wait its time."""
    return settings.needs_text or reminder.is_about_a_visit or TRAITS[reminder.channel].is_spoken


def _apply_to_all(tasks: list[SendTask], transition: Callable[[Reminder, float], Reminder]) -> None:
    """Applies the outcome to each reminder. One that fails must not cost the others theirs."""
    with ExitStack() as each:
        for task in reversed(tasks):
            each.callback(task.apply, transition)


def _apply_blocked(task: SendTask, why: Blocked) -> None:
    match why:
        case Stop(state, reason):
            task.apply(transitions.end_unsent, token=task.token, state=state, reason=reason)
        case Wait(until, reason):
            task.apply(transitions.postpone, token=task.token, reason=reason, due_at=until)
        case OtherChannels(channels):
            task.apply(transitions.change_channels, token=task.token, channels=channels)
        case Unwanted(revision):
            task.apply(transitions.end_unwanted, token=task.token, revision=revision)
