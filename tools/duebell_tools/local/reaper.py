"""Cleans up after a workspace's owner, however that ends: SIGKILL leaves it no chance to.

Runs as a script that leads a process group. It makes a folder and prints the path. When its
standard input closes, it kills the group and removes the folder.
"""

import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

_REMOVE_TRIES = 50
_REMOVE_PAUSE_S = 0.1


def main() -> None:
    folder = Path(tempfile.mkdtemp(prefix="duebell-local-"))
    try:
        print(folder, flush=True)
        sys.stdin.read()
    finally:
        _clean_up(folder)


def _clean_up(folder: Path) -> None:
    group = os.getpid()
    if os.fork():  # a leader cannot leave its group, so a child does and finishes the job
        os.wait()
        return
    os.setsid()
    os.killpg(group, signal.SIGKILL)  # nothing in the group holds state worth a graceful end
    for _ in range(_REMOVE_TRIES):  # a dying process may still add a file
        shutil.rmtree(folder, ignore_errors=True)
        time.sleep(_REMOVE_PAUSE_S)
        if not folder.exists():
            return


if __name__ == "__main__":
    main()
