"""A first import of a CSV, and the same file again: `[cpu|time]... [ROWS]`.

`cpu` runs the real adapters on the emulator, and says what the simulator charges for the same.
`time` is the drop function in simulation.
"""

import csv
import io
import json
import resource
import sys
from dataclasses import replace
from functools import partial

from benchmarks.real_table import GROUP, cpu_s, real_table
from duebell.intake.files.drop import Drop
from duebell.operations.dispatcher import Dispatcher
from duebell_tools.simulator.bucket import MemoryBucket
from duebell_tools.simulator.usage import Usage
from duebell_tools.simulator.workday import Workday, export

DAYS = 14
COLUMNS = ("id", "recipient", "start", "location", "phone", "email")


def as_csv(rows):
    text = io.StringIO()
    visits = map(json.loads, export(GROUP, rows // DAYS, DAYS).splitlines())
    writer = csv.writer(text)
    writer.writerow(["appointment", *COLUMNS[1:]])
    writer.writerows([visit[name] for name in COLUMNS] for visit in visits)
    return text.getvalue().encode()


def cpu(rows):
    with real_table(GROUP) as (deps, _, _), Workday(GROUP) as day:
        # The export's dates are the simulation's, so the clock is too.
        ahead_s, now = day.now - deps.runtime.now(), deps.runtime.now
        deps.runtime.now, deps.runtime.emit = lambda: now() + ahead_s, lambda *_: None
        bucket, content = MemoryBucket(Usage()), as_csv(rows)
        for night in ("first", "again"):
            upload = bucket.upload("in/export.csv", content, deps.runtime.now())
            took_s = cpu_s(
                Drop(deps, bucket, partial(Dispatcher, deps, "act"), ends_at=float("1e10")).run
            )
            counts = json.loads(bucket.read("reports/", upload))["counts"]
            print(f"{night}: {1000 * took_s / rows:.2f} ms of CPU a row, {counts}", flush=True)
        print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB at most")
        for night in ("first", "again"):
            day.drop_cpu_s = 0
            day.take(content)
            day.kernel.sleep(1)  # the invocation ends a little after its report is written
            print(f"{night}: the simulator charges {1000 * day.drop_cpu_s / rows:.2f} ms a row")


def time(rows):
    with Workday(replace(GROUP, quiet_hours="21:00-08:00")) as day:
        for night in ("first", "again"):
            before, took_s = day.usage.write_units, day.take(as_csv(rows))
            units = (day.usage.write_units - before) / rows
            print(f"{night}: {took_s:.0f} s, and {units:.1f} write units a row", flush=True)
    busiest = {name: units for name, units in day.store.peaks.items() if "index writes" in name}
    print(f"{day.usage.throttled_calls} calls throttled; a partition's most in a second: {busiest}")


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    for name in [word for word in sys.argv[1:] if not word.isdigit()] or ["cpu", "time"]:
        {"cpu": cpu, "time": time}[name](*sizes or [56_000])
