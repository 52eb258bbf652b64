"""Kills every sender, three times over, in the middle of a burst on the local cloud."""

import os
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.deployment import deployed, eventually, webhook_channel
from tests.support.server import Answer, Server

JOBS = 600


def main():
    with (
        Server() as provider,
        TemporaryDirectory() as folder,
        deployed(Path(folder), webhook_channel("sms", provider.url, rate=20)) as stack,
    ):
        provider.respond = lambda _: time.sleep(0.2) or Answer()
        stack.take(
            {"id": f"r-{n}", "recipient": f"p-{n}", "channel": "sms", "template": "t"}
            for n in range(JOBS)
        )
        killed = 0
        for calls in (50, 150, 250):
            eventually(lambda calls=calls: len(provider.requests) >= calls)
            for pid in stack.sender_pids("sms"):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                    killed += 1
        killed_at = time.monotonic()
        while stack.ask("status")["channels"]["sms"]["backlog"]:
            time.sleep(10)
        states = Counter(reminder["state"] for reminder in stack.lines("ledger"))
    twice = sum(count > 1 for count in Counter(r.key for r in provider.requests).values())
    print(
        f"{killed} senders killed; {dict(states)}; {twice} sent twice;"
        f" at rest {time.monotonic() - killed_at:.0f} s after the last kill"
    )


if __name__ == "__main__":
    main()
