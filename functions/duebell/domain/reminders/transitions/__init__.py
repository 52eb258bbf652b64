"""Every change to a reminder, as a pure function.

Where a change does not apply, the function returns the very reminder that it was given. So each is
safe to apply again to whatever a lost race, or a write whose reply was lost, left in the table.
"""

from duebell.domain.reminders.transitions.fallbacks import move_on
from duebell.domain.reminders.transitions.orders import (
    cancel,
    end_hold,
    end_unwanted,
    is_owed,
    mark_restored,
    redrive,
    replan,
    resend,
    resolve,
    unskip,
    withdraw,
)
from duebell.domain.reminders.transitions.outcomes import (
    apply_receipt,
    found,
    not_taken,
    plan_lookup,
    record_result,
)
from duebell.domain.reminders.transitions.queueing import (
    admit,
    apply_timeouts,
    change_channels,
    claim,
    drop_data,
    end_unsent,
    join,
    may_join,
    needs_message,
    postpone,
    release,
)
from duebell.domain.reminders.transitions.retries import RetryRules
from duebell.domain.reminders.transitions.states import (
    BY_OPERATOR,
    CONFIRMED,
    HISTORY_LIMIT,
    MERGED,
    NOT_CALLED,
    REBOOKED,
)

__all__ = [
    "BY_OPERATOR",
    "CONFIRMED",
    "HISTORY_LIMIT",
    "MERGED",
    "NOT_CALLED",
    "REBOOKED",
    "RetryRules",
    "admit",
    "apply_receipt",
    "apply_timeouts",
    "cancel",
    "change_channels",
    "claim",
    "drop_data",
    "end_hold",
    "end_unsent",
    "end_unwanted",
    "found",
    "is_owed",
    "join",
    "mark_restored",
    "may_join",
    "move_on",
    "needs_message",
    "not_taken",
    "plan_lookup",
    "postpone",
    "record_result",
    "redrive",
    "release",
    "replan",
    "resend",
    "resolve",
    "unskip",
    "withdraw",
]
