"""What the buttons may do, and what each says afterwards."""

from collections.abc import Mapping

from duebell.console.html import counted
from duebell.desk.wording import MESSAGES
from duebell.domain.channels import TRAITS
from duebell.domain.reminders.reminder import State
from duebell.operation import OPERATIONS, Dispatch, Refusal
from duebell.operations.calls import Called
from duebell.operations.channels import Pause, Probe, Resume, StartRedrive, StopRedrive
from duebell.operations.dispatcher import Dispatcher
from duebell.operations.misses import Acknowledge
from duebell.operations.people import ConsentView, SetConsent
from duebell.operations.reminders import ReminderView, Show
from duebell.operations.replies import HandleReply
from duebell.operations.unknowns import Resolve, ResolveAll, ResolvedView

_DONE = {
    Pause.NAME: "Paused. Sends that had already begun will finish.",
    Resume.NAME: "Resumed.",
    Probe.NAME: "A reminder will try that provider soon. If it gets through, the rest follow.",
    StartRedrive.NAME: "The redrive has started.",
    StopRedrive.NAME: "Stopped. What was already redriven still goes.",
}
_SETTLED = {
    State.SENT: "{} recorded as sent",
    State.SCHEDULED: "will be sent again",
    State.EXPIRED: "{} past the deadline, and will not be sent",
    State.CANCELLED: "{} no longer wanted, and will not be sent",
}


def carry_out(call: Dispatcher, order: Mapping[str, str]) -> str:
    fields = dict(order)
    name = fields.pop("operation", "")
    if name in _DONE:
        call.run(OPERATIONS[name], fields)
        return _DONE[name]
    match name:
        case Resolve.NAME:
            _require_unchanged(call, fields.get("id", ""), fields.pop("seen", ""))
            reminder = call.run(Resolve, fields)
            return f"{reminder.id} {_SETTLED[reminder.state].format('is')}."
        case Acknowledge.NAME:
            count = call.run(Acknowledge, fields).acknowledged
            if not count:
                return "An earlier click had acknowledged those. Any that are shown now are newer."
            return f"Acknowledged {counted(count, 'reminder')}. The call list has not changed."
        case HandleReply.NAME:
            return call.run(HandleReply, fields).summary
        case Called.NAME:
            called = call.run(Called, fields)
            more = " It is still listed, for another reason." if called.reason else ""
            return f"{called.appointment}: {called.answer}{more}"
        case SetConsent.NAME:
            return _consent(call.run(SetConsent, fields), fields["channel"])
        case ResolveAll.NAME:
            return _settled(call.run(ResolveAll, fields))
    raise Refusal("the dashboard has no such control")


def _settled(done: ResolvedView) -> str:
    said = [
        f"{count:,} {words.format('is' if count == 1 else 'are')}."
        for state, words in _SETTLED.items()
        if (count := done.states.get(state))
    ]
    if done.changed:
        said.append(f"{done.changed:,} had just been settled, by another click or by the provider.")
    if done.more:
        said.append("There are more: press it again.")
    return (
        " ".join(said)
        or "All of those had been settled already, by an earlier click or the provider."
    )


def _consent(consent: ConsentView, channel: str) -> str:
    if channel in consent.blocked:
        return f"{consent.recipient} gets no {MESSAGES[channel]}s ({consent.blocked[channel]})."
    start = " If they texted STOP, they must also text START." * TRAITS[channel].has_replies
    others = ", ".join(consent.still_opted_out)
    shared = f" Still opted out at the same address: {others}." if others else ""
    return f"{consent.recipient} gets {MESSAGES[channel]}s again.{start}{shared}"


def _require_unchanged(call: Dispatch, id: str, seen: str) -> None:
    """A resend can end unknown again, and a button left on an old screen must not order another."""
    reminder = call(Show(id=id, kind="reminder"))
    if not isinstance(reminder, ReminderView) or reminder.history[-1].at != seen:
        raise Refusal(f"{id} has changed since it was listed")
