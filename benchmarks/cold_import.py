"""The sender's cold import, beside that of the libraries it cannot do without."""

import os
import subprocess
import sys
from statistics import median

RUNS = 31
IMPORTS = ("boto3, requests, aws_lambda_powertools", "duebell.handlers.sender")


def seconds(modules):
    code = f"import time; t = time.perf_counter(); import {modules}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # The deployed code is compiled too.
    runs = [[seconds(modules) for modules in IMPORTS] for _ in range(RUNS)]
    floor_s, sender_s = map(median, zip(*runs, strict=True))
    print(f"libraries {floor_s:.3f} s, sender {sender_s:.3f} s: {sender_s / floor_s:.2f} times")
