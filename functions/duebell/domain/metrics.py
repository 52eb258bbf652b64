"""The metrics that functions emit and alarms read. Dimensions: `service` (the stack), `channel`."""

from enum import StrEnum

NAMESPACE = "duebell"


class Metric(StrEnum):
    THROTTLED = "Throttled"
    ACCOUNT_PROBLEMS = "AccountProblems"
    ERRORS = "Errors"  # those that a sender survived, which Lambda's own count misses
    FAILED = "Failed"
    EXPIRED = "Expired"
    UNDELIVERED = "Undelivered"  # 1 or 0 for each final receipt, so its average is the rate
    SENT = "Sent"
    LATENESS = "LatenessSeconds"  # of the latest send in each batch
    CAPPED = "Capped"  # held back by a daily limit
    CARRIER_CAPPED = "CarrierCapped"  # refused by a carrier's daily cap
    RATE = "Rate"  # as learned
    CEILING = "Ceiling"
    BACKLOG_AGE = "BacklogAgeSeconds"
    DEAD_AGE = "DeadAgeSeconds"
    UNKNOWN = "Unknown"  # and no longer being looked up
    TROUBLE = "TroubleSeconds"  # for which the first provider has failed every call
    OVERDUE_REPLIES = "OverdueReplies"  # that have been open for a working day
    # Of the scheduler and of unattended imports, and so without a channel.
    TICKS = "Ticks"
    REJECTED_ROWS = "RejectedRows"
    REFUSED_FILES = "RefusedFiles"
    EXPORT_AGE = "ExportAgeSeconds"
    FEED_SILENCE = "FeedSilenceSeconds"  # of opening hours
