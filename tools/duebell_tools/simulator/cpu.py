"""The CPU time that a function's work takes, and the share of a processor that Lambda gives it.

The figures are fitted to the benchmarks `sender_cpu`, `nightly_import` and `staff_pages`, which
measure the whole process: boto3, the converter and duebell's own work.
"""

from duebell.domain.limits import VCPU_MB

CALL_S = 0.0009  # any call to AWS
ITEM_READ_S = 0.00008
ITEM_WRITTEN_S = 0.00012
ROW_S = 0.0005  # reading, checking and merging a row of a file
PLANNING_S = 0.0002  # more, for a row that is new or has changed
SEND_S = 0.005  # checking and rendering a message, and the call to the provider
PAGE_S = 0.002  # a staff page's routing and template
LINE_S = 0.0003  # more, for each visit that it shows
INVOCATION_S = 0.002  # the runtime, the event, and the log and metric lines


class Processor:
    """One invocation's. Python runs one thread at a time, so more than one vCPU is no help."""

    def __init__(self, memory_mb: int) -> None:
        self._share = min(1.0, memory_mb / VCPU_MB)
        self._busy_until = 0.0
        self.used_s = 0.0

    def run(self, cpu_s: float, now: float) -> float:
        """Returns in how many seconds that work is done."""
        self.used_s += cpu_s
        self._busy_until = max(self._busy_until, now) + cpu_s / self._share
        return self._busy_until - now
