"""Cost and scale, in virtual time: `[cost|flat|fast|paused]...`."""

import gc
import sys
import tracemalloc
from copy import copy

from duebell.config.model import ChannelConfig, Config
from duebell.operations.channels import Pause
from duebell.scheduling.admission import tick
from duebell_tools.simulator.burst import drain, import_burst
from duebell_tools.simulator.cloud import Cloud
from duebell_tools.simulator.provider import FakeProvider
from duebell_tools.simulator.quota import Quota

DAY_S = 86_400


def config(rate, concurrency=16):
    settings = ChannelConfig(provider="webhook", rate=rate, concurrency=concurrency)
    return Config(
        name="scale",
        region="us-east-1",
        quiet_hours="off",
        channels={"sms": settings},
    )


def cost():
    jobs = 20_000
    usage = drain(config(20), "sms", Quota(rate=20), jobs).usage
    prices = {part: round(dollars / jobs * 1e6, 2) for part, dollars in usage.dollars().items()}
    print(f"write units a reminder: {usage.write_units / jobs:.2f}")
    print(f"a million at 20 a second: ${sum(prices.values()):.2f} {prices}")


def flat():
    for jobs in (5000, 50_000):
        calls = drain(config(20), "sms", Quota(rate=20), jobs).usage.store_calls
        print(
            f"{jobs:,} due: {calls / jobs:.2f} store calls each, {_tick_bytes(jobs):,} bytes a tick"
        )


def _tick_bytes(jobs):
    """The most that a first tick has allocated, with what it adds to the table and the queue."""
    with _waiting(config(20), jobs) as cloud:
        gc.collect()
        tracemalloc.start()
        _start_tick(cloud)
        cloud.kernel.sleep(60)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(cloud.queues["sms"])
    return peak_bytes


def _waiting(settings, jobs):
    """A backlog that no tick has seen, and that no sender takes from."""
    cloud = Cloud(settings, {"sms": FakeProvider(Quota(rate=20))})
    cloud.faults.tick_missed = 1
    cloud.queues["sms"].on_change = lambda: None
    import_burst(cloud, "sms", jobs, cloud.now, DAY_S)
    cloud.kernel.sleep(60)
    assert cloud.store.unfinished("sms")
    return cloud


def _start_tick(cloud):
    cloud.kernel.spawn(
        lambda: cloud.invoke(
            "scheduler", lambda deps, run: tick(deps, "sms", run.now(), run.ends_at)
        )
    )


def fast():
    """Senders are warm: from cold, Lambda would take over three minutes to start 1,000."""
    jobs, settings = 40_000, config(2000, 800)
    result = drain(settings, "sms", Quota(rate=2000), jobs, senders_a_second=1000)
    print(f"{result.sent:,} at 2,000 a second: {result.of_limit:.3f} of the limit")
    print(f"write units a reminder: {result.usage.write_units / jobs:.2f}")
    print(f"throttled calls: {result.usage.throttled_calls:,}; peak units a second: {result.peaks}")
    # That burst was queued ahead. A longer one needs the scheduler to keep up as well.
    with _waiting(settings, jobs // 4) as cloud:
        began_at = cloud.now
        _start_tick(cloud)
        cloud.run_until(lambda: len(cloud.queues["sms"]) == jobs // 4, 60, step_s=0.1)
        print(f"a tick admits {len(cloud.queues['sms']) / (cloud.now - began_at):,.0f} a second")


def paused():
    for jobs in (1, 10_000):
        with Cloud(config(20), {"sms": FakeProvider(Quota(rate=20))}) as cloud:
            cloud.insist(Pause(channel="sms"))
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
