"""How late reminders reach the provider on an idle channel of the local cloud."""

import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from duebell.domain.record import utc
from tests.support.deployment import deployed, eventually, webhook_channel
from tests.support.server import Server


def main():
    with (
        Server() as provider,
        TemporaryDirectory() as folder,
        deployed(Path(folder), webhook_channel("sms", provider.url, rate=20)) as stack,
    ):
        now = int(time.time())
        due_at = {f"r-{ahead_s}": now + ahead_s for ahead_s in range(12, 181, 3)}
        stack.take(
            {"id": id, "recipient": id, "channel": "sms", "template": "t", "send_at": utc(at)}
            for id, at in due_at.items()
        )
        eventually(lambda: len(provider.requests) == len(due_at), limit_s=400)
    late_s = [request.at - due_at[request.key] for request in provider.requests]
    print(
        f"{len(late_s)} late by: least {min(late_s):.3f} s, median {median(late_s):.3f} s,"
        f" 95% {quantiles(late_s, n=20)[-1]:.3f} s, most {max(late_s):.3f} s"
    )


if __name__ == "__main__":
    main()
