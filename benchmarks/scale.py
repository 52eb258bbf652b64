"""Cost and scale, in virtual time: `[cost|flat|fast|paused]...`."""

import sys
import tracemalloc
from copy import copy

from duebell.config import ChannelConfig, Config
from duebell.services.admit import tick
from duebell_tools.simulator.burst import drain, import_burst
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.provider import Vendor
from duebell_tools.simulator.quota import Quota

DAY_S = 86_400


def config(rate, concurrency=16, channels=("sms",)):
    settings = ChannelConfig(provider="webhook", rate=rate, concurrency=concurrency)
    return Config(
        name="scale",
        region="us-east-1",
        quiet_hours="off",
        channels=dict.fromkeys(channels, settings),
    )


def cost():
    jobs = 20_000
    usage = drain(config(20), "sms", Quota(rate=20), jobs).usage
    prices = {part: round(dollars / jobs * 1e6, 2) for part, dollars in usage.dollars().items()}
    print(f"write units a reminder: {usage.write_units / jobs:.2f}")
    print(f"a million at 20 a second: ${sum(prices.values()):.2f} {prices}")
    with Cloud(config(20, channels=("email", "sms", "push")), {}) as idle:
        idle.kernel.sleep(DAY_S)
    prices = {part: round(30 * dollars, 2) for part, dollars in idle.usage.dollars().items()}
    print(f"an idle month's ticks, three channels: ${sum(prices.values()):.2f} {prices}")


def flat():
    for jobs in (10_000, 100_000):
        calls = drain(config(20), "sms", Quota(rate=20), jobs).usage.store_calls
        print(
            f"{jobs:,} due: {calls / jobs:.2f} store calls each, {_tick_bytes(jobs):,} bytes a tick"
        )


def _tick_bytes(jobs):
    """The most that a first tick has allocated, with what it adds to the table and the queue."""
    with Cloud(config(20), {"sms": Vendor(Quota(rate=20))}) as cloud:
        cloud.faults.tick_missed = 1
        cloud.queues["sms"].on_change = lambda: None  # no sender runs
        import_burst(cloud, "sms", jobs, cloud.now, DAY_S)
        cloud.kernel.sleep(5)
        assert cloud.store.unfinished("sms")
        tracemalloc.start()
        cloud.kernel.spawn(
            lambda: cloud.invoke("scheduler", lambda world, run: tick(world, "sms", run.ends_at))
        )
        cloud.kernel.sleep(60)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(cloud.queues["sms"])
    return peak_bytes


def fast():
    jobs = 1_000_000
    result = drain(config(5000, 1000), "sms", Quota(rate=5000), jobs)
    print(f"{result.sent:,} at 5,000 a second: {result.of_limit:.3f} of the limit")
    print(f"write units a reminder: {result.usage.write_units / jobs:.2f}")
    print(f"throttled calls: {result.usage.throttled_calls:,}; peak units a second: {result.peaks}")


def paused():
    for jobs in (1, 100_000):
        with Cloud(config(20), {"sms": Vendor(Quota(rate=20))}) as cloud:
            cloud.call("pause", channel="sms")
            import_burst(cloud, "sms", jobs, cloud.now, 2 * DAY_S)
            cloud.kernel.sleep(120)
            before = copy(cloud.usage)
            cloud.kernel.sleep(DAY_S)
        print(
            f"{jobs:,} due, a day paused: {cloud.usage.store_calls - before.store_calls:,} store"
            f" calls, {cloud.usage.write_units - before.write_units:,} write units,"
            f" {len(cloud.dlqs['sms'])} in the DLQ"
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["cost", "flat", "fast", "paused"]:
        {"cost": cost, "flat": flat, "fast": fast, "paused": paused}[name]()
