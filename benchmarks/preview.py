"""The CPU and memory that `duebell preview` takes for the nightly import's file: `[ROWS]`."""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.nightly_import import as_csv


def main(rows=56_000):
    command, config = (
        Path(sys.executable).with_name("duebell"),
        Path(__file__).parent / "group.toml",
    )
    with TemporaryDirectory() as folder:
        (file := Path(folder, "export.csv")).write_bytes(as_csv(rows))
        words = [command, "preview", file, "--config", config, "--now", "2027-03-02T01:00"]
        printed = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(printed.rpartition("\n\n")[2], end="")
    print(f"{used.ru_utime + used.ru_stime:.0f} s of CPU, {used.ru_maxrss / 1024:.0f} MB at most")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
