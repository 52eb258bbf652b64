"""A nightly export in which 2% changed, from CSV to a table in memory: `[ROWS]...`."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from tempfile import TemporaryFile

from duebell.config.model import ChannelConfig, Config, Plan
from duebell.domain.plans import Step
from duebell.intake.export import Export
from duebell.intake.formats.read import read_rows
from duebell.intake.importer import Importer
from duebell_tools.preview import Preview
from duebell_tools.simulator.cloud import START_AT
from duebell_tools.simulator.store import MemoryStore

STEPS = tuple(Step(before=before, channels=("sms",), template="visit") for before in ("2d", "3h"))
CONFIG = Config(
    name="nightly",
    region="us-east-1",
    channels={"sms": ChannelConfig(provider="webhook")},
    plans={"default": Plan(steps=STEPS)},
)


class CountingStore(MemoryStore):
    """Keeps no indexes: sorted lists in memory would measure themselves, and not the import."""

    def __init__(self):
        super().__init__()
        self.written = []

    def _reindex(self, old, new):
        if new.KIND != "unchanged":
            self.written.append(new.id.partition(".")[0])


def take(cloud, rows, moved):
    with TemporaryFile() as file:
        file.write(b"appointment,recipient,start,phone\n")
        for n in range(rows):
            start = datetime.fromisoformat("2027-03-08T09:00") + timedelta(n % 14, 900 * (n % 32))
            start += timedelta(hours=n in moved)
            file.write(f"a-{n},p-{n},{start},+1202555{n % 10_000:04}\n".encode())
        file.seek(0)
        began = time.process_time()
        export = Export(read_rows(file, CONFIG, START_AT), CONFIG, START_AT, None)
        importer = Importer(call=cloud.call, export=export, on_problem=print)
        for _ in importer.import_rows():
            pass
    return importer.progress.counts, time.process_time() - began


def measure(rows):
    store = CountingStore()
    cloud, moved = Preview(CONFIG, START_AT, store), range(0, rows, 50)
    _, first_s = take(cloud, rows, moved=())
    store.written.clear()
    counts, again_s = take(cloud, rows, moved)
    others = set(store.written) - {f"a-{n}" for n in moved}
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{rows:,} rows: first {first_s:.0f} s, again {again_s:.0f} s, {peak_mb:.0f} MB with the"
        f" table; {counts['updated']:,} updated in {len(store.written):,} writes,"
        f" {len(others)} for other rows"
    )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or [56_000, 560_000]):
        with ProcessPoolExecutor(1) as fresh_process:
            print(fresh_process.submit(measure, size).result(), flush=True)
