"""What each alarm tells somebody who has just been woken, and has only the AWS console."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class AlarmText:
    """The texts may name {channel}, {job} and {log}."""

    urgency: Literal["urgent", "can-wait"]  # urgent: waiting for the morning costs reminders
    name: str
    happened: str
    patients: str
    step: str  # follows "Open the dashboard, then"


DLQ_DEPTH = AlarmText(
    "urgent",
    "{channel}-dlq-depth",
    "Some {channel} reminders used up their attempts.",
    "They have not been told, and will not be until somebody redrives.",
    "once the provider is well, choose Start redrive.",
)
DLQ_AGE = AlarmText(
    "urgent",
    "{channel}-dlq-age",
    "A dead {channel} reminder has waited an hour for a redrive.",
    "Their reminders are running out of time.",
    "choose Start redrive. If the provider is still down, have the front desk call.",
)
BACKLOG_AGE = AlarmText(
    "urgent",
    "{channel}-backlog-age",
    "The {channel} backlog is 15 minutes late or more.",
    "They are told late, or not at all if a deadline passes.",
    "read whether the channel is paused, refused or at its ceiling.",
)
ACCOUNT = AlarmText(
    "urgent",
    "{channel}-account",
    "A {channel} provider refuses the account or the sender, or its secret is unusable.",
    "Their reminders go by the backup or a plan's next channel. With neither, they wait.",
    "read the code, and mend the secret or the account. Sending restarts by itself.",
)
PROVIDER_DOWN = AlarmText(
    "urgent",
    "{channel}-provider-down",
    "The {channel} provider has failed every call for 10 minutes.",
    "Their reminders go by a plan's next channel. Without one, they wait, up to their deadlines.",
    "read what is the matter. This alarm clears when a send succeeds.",
)
ON_BACKUP = replace(
    PROVIDER_DOWN,
    urgency="can-wait",
    patients="No harm while the backup works. If it does not, an urgent alarm follows.",
)
FAILED = AlarmText(
    "urgent",
    "{channel}-failed",
    "Five or more {channel} reminders failed for good within five minutes.",
    "They are not told on this channel, and it is not tried again.",
    "compare Sent with Refused for good. `duebell resend-failed` sends them again.",
)
CAPPED = AlarmText(
    "urgent",
    "{channel}-capped",
    "A daily limit held back {channel} reminders.",
    "Either a runaway import is flooding them, or a busy day's reminders are being withheld.",
    "look at Sent. If it is far above a normal day, choose Pause. If not, the limit is too low.",
)
CARRIER_CAP = AlarmText(
    "can-wait",
    "{channel}-carrier-cap",
    "T-Mobile has refused texts, because your brand has reached its daily cap.",
    "Those on T-Mobile get a plan's next channel, or wait for midnight Pacific if that is in "
    "time, or go on the call list. Other carriers' texts still go.",
    "have the front desk work its call list. To raise the cap, have your A2P 10DLC brand vetted "
    "in Twilio's console: its trust score sets the cap, from 2,000 to 200,000 segments a day.",
)
THROTTLED = AlarmText(
    "can-wait",
    "{channel}-throttled",
    "The {channel} provider has answered 429 five times a minute for 10 minutes.",
    "No harm yet: sending has slowed down, and an urgent alarm follows if it falls behind.",
    "compare the learned rate with the ceiling, and the ceiling with the provider's quota.",
)
UNKNOWN = AlarmText(
    "can-wait",
    "{channel}-unknown",
    "Some {channel} reminders may or may not have been sent.",
    "They may not have been told. No lookup has settled it, so it is left to you.",
    "look each up in the provider's own log, and choose It was sent or Send again.",
)
EXPIRED = AlarmText(
    "can-wait",
    "{channel}-expired",
    "Some {channel} reminders reached their deadline unsent.",
    "They did not get those reminders, which are now too late to send.",
    "see what held the channel up. Have the front desk call those who were not reached.",
)
UNDELIVERED = AlarmText(
    "can-wait",
    "{channel}-undelivered",
    "A quarter or more of the last hour's {channel} receipts say undelivered.",
    "They were not told on this channel. A plan's next channel is tried.",
    "look at Sent: in a quiet hour one dead address is enough. If it was busy, check the "
    "sender's registration and reputation at the provider.",
)
FAULTS = AlarmText(
    "can-wait",
    "{channel}-faults",
    "The {channel} sender could not handle a message, and carried on with the rest.",
    "That reminder is late. It is tried again, and dead-lettered if it keeps failing.",
    "check that others are going out, and read the log {log}.",
)
UNREAD_REPLIES = AlarmText(
    "can-wait",
    "{channel}-unread-replies",
    "A patient's reply has waited a working day for the front desk.",
    "Nobody has read what they wrote. If it was not understood, their reminders are on hold.",
    "see how many are waiting. Have the front desk work through its replies.",
)
OF_A_CHANNEL = {
    text.name.removeprefix("{channel}-"): text
    for text in (
        *(DLQ_AGE, BACKLOG_AGE, ACCOUNT, PROVIDER_DOWN, FAILED, CAPPED),
        *(CARRIER_CAP, THROTTLED, UNKNOWN, EXPIRED, FAULTS, UNREAD_REPLIES),
    )
}
SCHEDULER_SILENT = AlarmText(
    "urgent",
    "scheduler-silent",
    "The scheduler has not finished a run for 10 minutes.",
    "Due reminders are not going out. They wait, up to their deadlines.",
    "check in EventBridge Scheduler that its schedule is enabled, and read the log {log}.",
)
IMPORT_REJECTED = AlarmText(
    "can-wait",
    "import-rejected",
    "A dropped file, or the FHIR or HL7 webhook, had something that could not be taken.",
    "They may get no reminder, or one for a visit that was moved or cancelled.",
    "read the latest file under reports/ in the drop bucket, or the record system's own log.",
)
IMPORT_REFUSED = AlarmText(
    "urgent",
    "import-refused",
    "A file in the drop bucket was refused, or its snapshot lacks unusually many visits.",
    "They may be reminded of a visit that was moved or cancelled, or not of a new one.",
    "read why in the latest file under reports/ in the drop bucket, and upload a good export.",
)
IMPORT_SILENT = AlarmText(
    "urgent",
    "import-silent",
    "No good export has reached the drop bucket in the time expected.",
    "They may be reminded of a visit that was moved or cancelled, or not of a new one.",
    "check the job that uploads the export, and reports/ in the drop bucket.",
)
HL7_SILENT = AlarmText(
    "urgent",
    "hl7-silent",
    "No HL7 scheduling message has come in the opening hours expected.",
    "They may be reminded of a visit that was moved or cancelled today, or not of a new one.",
    "check that the interface engine is running, and that its queue is not stuck.",
)
PUBLISH_BEHIND = AlarmText(
    "urgent",  # the stream keeps a change for a day, which is less than a weekend
    "publish-behind",
    "Events for your own systems are 15 minutes late or more. After 24 hours they are lost.",
    "Reminders still go, but confirmations and opt-outs do not reach the record system.",
    "read the log {log}, and check that any bus lets duebell put events on it.",
)
PUBLISH_SILENT = replace(
    PUBLISH_BEHIND,
    name="publish-silent",
    happened="The table's stream has not run the publish function for 15 minutes. After 24 hours, "
    "events for your own systems are lost.",
    step="check in Lambda that the function's trigger is enabled. If the scheduler is silent too, "
    "mend that first.",
)
_NOT_WRITTEN_BACK = "Reminders still go, but the record system lacks some answers or closures."
POST_FAILING = AlarmText(
    "can-wait",  # An outage is waited out for three days, which is more than a weekend.
    "post-failing",
    "For an hour, events have been waiting for another try at your URL.",
    _NOT_WRITTEN_BACK,
    "read the codes in the log {log}, and mend the receiver or the secret. Posting catches up by "
    "itself.",
)
POST_BEHIND = AlarmText(
    "can-wait",
    "post-behind",
    "An event has been in the queue for your URL for an hour. After seven days it is lost.",
    _NOT_WRITTEN_BACK,
    "check in Lambda that the trigger of the {job} function is enabled, and read the log {log}.",
)
POST_DLQ_DEPTH = AlarmText(
    "can-wait",
    "post-dlq-depth",
    "Your URL failed for three days, refused an event for 20 minutes, or answered 410. Such "
    "events are kept for 14 days.",
    _NOT_WRITTEN_BACK,
    "read the codes in the log {log}. Once the receiver is well, run `duebell redrive-events`.",
)
REPLIES_BEHIND = AlarmText(
    "can-wait",
    "{job}-errors",
    "The {job} function crashed, or has not been able to read Twilio's list for an hour.",
    "No harm while replies reach the public endpoint. One that did not is not yet obeyed.",
    "read the log {log}. It catches up by itself once Twilio answers.",
)
NO_CONCURRENCY = AlarmText(
    "can-wait",
    "{job}-concurrency",
    "Lambda has throttled the {job} function, for lack of concurrency.",
    "Reminders may be late. An urgent alarm follows if they fall behind.",
    "see whether reminders are going out. `duebell doctor` says what quota is needed.",
)
_NOT_TAKEN = "A booking, cancellation or opt-out may not have been taken in."
API_ERRORS = AlarmText(
    "urgent",
    "api-errors",
    "The API answered 5xx: a function crashed, timed out or was throttled.",
    _NOT_TAKEN,
    "read the log {log}. If it shows no error, check Lambda's concurrency quota.",
)
HOOKS_ERRORS = replace(
    API_ERRORS,
    name="hooks-errors",
    happened="The public endpoint answered 5xx: a function crashed, timed out or was throttled.",
    patients="A receipt, reply, opt-out or change of schedule may not have been taken in.",
)
STAFF_ERRORS = AlarmText(
    "can-wait",  # Whoever was using it saw the failure, and reminders do not depend on it.
    "staff-errors",
    "The staff app answered 5xx: its function crashed, timed out or was throttled, or the "
    "sign-in service could not be used.",
    "Reminders still go, but the front desk may not see its calls and replies.",
    "read the log {log}. Meanwhile `duebell not-reached` and `duebell replies` show the work.",
)
HOOKS_THROTTLED = AlarmText(
    "can-wait",  # any stranger can make it ring
    "hooks-throttled",
    "The public endpoint answered 429: a route had more requests than it allows.",
    "If the retries were refused too, a receipt, unsubscribe or change of schedule is lost.",
    "look at the call list, and look for refused requests in the record system's log.",
)
EVENTS_FAILED = AlarmText(
    "urgent",
    "events-failed",
    "SNS could not hand an event from SES or AWS SMS to the events function.",
    "A receipt, bounce, complaint, reply or opt-out is lost.",
    "look at the call list. Check that the function exists and that SNS may invoke it.",
)


def _failure(urgency: Literal["urgent", "can-wait"], how: str, patients: str) -> AlarmText:
    step = "see whether reminders are going out, and read the log {log}."
    return AlarmText(urgency, "{job}-errors", f"The {{job}} function {how}.", patients, step)


_CRASHED = "crashed or timed out"
_DROPPED = "crashed, timed out or was throttled, until Lambda gave up"

# Those of a sender or a tick can wait: if they go on, an urgent alarm follows.
SENDER_CRASH = _failure(
    "can-wait", _CRASHED, "A few reminders are late, or may or may not have been sent."
)
TICK_DROPPED = _failure(
    "can-wait", _DROPPED, "No harm yet: the next run, in a minute, takes up its work."
)
POSTER_CRASH = _failure("can-wait", _CRASHED, "No harm yet: its events are posted again.")
INTAKE_CRASH = _failure("urgent", _CRASHED, _NOT_TAKEN)
INTAKE_DROPPED = _failure("urgent", _DROPPED, _NOT_TAKEN)
