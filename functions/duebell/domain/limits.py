"""Time limits and sizes that the code and the stack must agree on."""

import math
from typing import NamedTuple

DEFAULT_LIFE_S = 6 * 3600  # from a reminder's time to its deadline
MAX_OCCURRENCES_A_DAY = 48  # of one series
MAX_RECORDS = 500  # in one request
DESK_PAGE_SIZE = 500  # visits or replies that are read for one page of a list

MIN_IDLE_S = 60
MAX_SESSION_S = 12 * 3600  # A member of staff signs in again after this, however busy they are.

CALL_LIMIT_S = 10  # one provider call, from connecting to the end of the reply
SENDER_TIMEOUT_S = 30
LEASE_S = SENDER_TIMEOUT_S + 15  # outlasts any invocation, on clocks that disagree a little
VISIBILITY_S = 6 * SENDER_TIMEOUT_S  # as AWS advises
MESSAGE_LOST_AFTER_S = VISIBILITY_S + 60  # SQS gets the first chance to bring a message back

# A sender hands a message back only while it has receives to spare, so that waiting alone never
# reaches the queue's own redrive policy.
MAX_RETURNS = 5
MAX_RECEIVES = 4 * MAX_RETURNS

TICK_TIMEOUT_S = 60  # the scheduler's and the redrive's
TICK_WRAP_UP_S = 10  # they start nothing new this close to their time limit
OPERATION_TIMEOUT_S = 120
DROP_EVERY_S = 300  # an upload wakes it, so this is only for a lost event or a long import
FETCH_REPLIES_EVERY_S = 120
INDEX_LAG_S = 1.0  # by then, an index nearly always shows a write
WOKEN_FOR_S = INDEX_LAG_S + 1  # so that one run serves the requests of a second
LOOK_AHEAD_S = 130  # a schedule fires anywhere within its minute, so ticks can be 2 min apart
QUEUE_HOLDS_S = 130  # how much of a channel's rate is let into its queue

# These are for posting events to the clinic's URL.
POST_LIMIT_S = 15  # for one post, from connecting to the end of the reply
POST_BATCH = 5
POST_TIMEOUT_S = POST_BATCH * POST_LIMIT_S + 15
POSTERS = 2  # An event source takes no lower maximum.
POST_MIN_WAIT_S, POST_MAX_WAIT_S = 5, 3600
POST_FOR_S = 3 * 24 * 3600  # An event that fails at this age becomes a dead letter.
# Retries alone never reach the queue's own redrive policy.
POST_MAX_RECEIVES = 2 * POST_FOR_S // POST_MAX_WAIT_S

# A DynamoDB partition takes 1,000 writes a second, so a fast channel spreads its hot keys.
RATE_PER_SHARD = 625
MAX_SHARDS = 8
MAX_RATE = RATE_PER_SHARD * MAX_SHARDS


VCPU_MB = 1769  # Lambda gives a function CPU in proportion to its memory
SEND_CPU_S, ADMIT_CPU_S = 0.013, 0.002  # for one reminder, a little above what was measured
CALLS_A_SENDER = 2.5  # a second, by default: a provider may take a fifth of a second to answer
MAX_SENDERS = 1000


class FunctionSpec(NamedTuple):
    handler: str  # within duebell.handlers
    memory_mb: int
    timeout_s: int


FUNCTIONS = {  # by a function's job, or else its first word; `Config.size_of` adds to the memory
    "send": FunctionSpec("sender.handle", 256, SENDER_TIMEOUT_S),
    "scheduler": FunctionSpec("ticks.scheduler", 512, TICK_TIMEOUT_S),
    "redrive": FunctionSpec("ticks.redrive", 256, TICK_TIMEOUT_S),
    "upkeep": FunctionSpec("ticks.upkeep", 512, TICK_TIMEOUT_S),
    "hooks": FunctionSpec("inbound.hooks", 512, 14),  # Twilio waits 15 s
    "events": FunctionSpec("inbound.events", 256, 30),
    "fetch-replies": FunctionSpec("inbound.fetch_replies", 256, TICK_TIMEOUT_S),
    "read": FunctionSpec("operations.read", 512, OPERATION_TIMEOUT_S),
    "desk": FunctionSpec("operations.desk", 512, OPERATION_TIMEOUT_S),
    "desk-act": FunctionSpec("operations.desk_act", 512, OPERATION_TIMEOUT_S),
    "act": FunctionSpec("operations.act", 1024, OPERATION_TIMEOUT_S),
    "api": FunctionSpec("intake.api", 1024, 29),  # API Gateway waits 30 s
    "fhir": FunctionSpec("intake.fhir", 1024, 29),
    "hl7": FunctionSpec("intake.hl7", 1024, 29),
    "staff": FunctionSpec("staff.handle", VCPU_MB, 29),
    "publish": FunctionSpec("publisher.handle", 512, 60),
    "post": FunctionSpec("poster.handle", 256, POST_TIMEOUT_S),
    # A JSON file is read whole, and a new account allows no more memory.
    "drop": FunctionSpec("intake.drop", 3008, 600),
}


def memory_mb_for(cpu_s_a_second: float) -> int:
    """Enough that the CPU takes a quarter of the time at most, in steps of 128 MB."""
    return min(VCPU_MB, 128 * math.ceil(4 * cpu_s_a_second * VCPU_MB / 128))


def shards_for(rate: float) -> int:
    return math.ceil(rate / RATE_PER_SHARD)


def batch_size_for(rate: float, concurrency: int) -> int:
    """What one sender gets through in a few seconds, even if all are busy or replies are slow."""
    return max(1, min(5, int(4 * rate / concurrency)))


def sqs_delay_s(wait_s: float, *, burst: bool = False) -> int:
    """A message comes a little early, which hides cold starts; its sender waits out the rest."""
    return max(0, int(wait_s) - (6 if burst else 2))
