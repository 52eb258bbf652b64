"""Runs the `duebell` command in a process of its own, forked from one that has imported it.

Its imports take a second of CPU, and the end-to-end tests run it hundreds of times. The tests of
the manual start the installed script.
"""

import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

from duebell_tools.cli import main

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["duebell_tools.cli", "pytest"])


def run_duebell(words, env, stdin=""):
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        files[0].write_text(stdin)
        process = _PROCESSES.Process(target=_run, args=(words, env, files))
        process.start()
        process.join()
        return CompletedProcess(words, process.exitcode, files[1].read_text(), files[2].read_text())


def _run(words, env, files):
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["duebell", *words]
    with files[0].open() as stdin, files[1].open("w") as stdout, files[2].open("w") as stderr:
        sys.stdin = stdin
        os.dup2(stdout.fileno(), sys.stdout.fileno())
        os.dup2(stderr.fileno(), sys.stderr.fileno())
        main()
