"""What the buttons may do, and what each says afterwards."""

from collections.abc import Mapping

from duebell.desk.wording import counted
from duebell.domain.reminders.reminder import State
from duebell.operation import OPERATIONS, Dispatch, Refusal
from duebell.operations.channels import Pause, Probe, Resume, StartRedrive, StopRedrive
from duebell.operations.dispatcher import Dispatcher
from duebell.operations.misses import Acknowledge
from duebell.operations.reminders import ReminderView, Show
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


def _require_unchanged(call: Dispatch, id: str, seen: str) -> None:
    """A resend can end unknown again, and a button left on an old screen must not order another."""
    reminder = call(Show(id=id, kind="reminder"))
    if not isinstance(reminder, ReminderView) or reminder.history[-1].at != seen:
        raise Refusal(f"{id} has changed since it was listed")
