"""Drains two bursts under each of many generated quotas, in virtual time: `[FIRST_SEED COUNT]`."""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from statistics import mean, quantiles

from benchmarks.generated_quotas import KINDS, generate
from duebell.config.model import ChannelConfig, Config
from duebell_tools.simulator.burst import deployed, next_burst

STATED = "lockouts, stated"  # These are the quotas with a lockout again, with RateLimit headers.


def run(seed, is_stated):
    trial = generate(seed)
    quota = replace(trial.quota, is_stated=is_stated)
    sms = ChannelConfig(provider="webhook", rate=trial.ceiling, concurrency=trial.concurrency)
    config = Config(name="trial", region="us-east-1", channels={"sms": sms})
    # Senders scale up within a few seconds, so that the pacer is measured and not Lambda.
    ramp = max(5, trial.concurrency / 3)
    with deployed(config, "sms", seed=seed, senders_a_second=ramp) as cloud:
        first, second = (next_burst(cloud, quota, trial.jobs) for _ in range(2))
    return first.of_limit, second.of_limit, first.refused / trial.jobs, first.dead + second.dead


def main(first_seed=5000, count=110):
    seeds = range(first_seed, first_seed + count)
    trials = [(seed, False) for seed in seeds]
    trials += [(seed, True) for seed in seeds if "lockout" in generate(seed).kind]
    rows = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        results = pool.map(run, *zip(*trials, strict=True))
        for (seed, is_stated), result in zip(trials, results, strict=True):
            for kind in [STATED] if is_stated else [generate(seed).kind, "all"]:
                rows[kind].append((*result, seed))
    print("quota             first  lowest tenth  second  429s per 100 sent  dead  worst seed")
    for kind in (*KINDS, "all", STATED):
        first, second, refused, dead, seeds = zip(*rows[kind], strict=True)
        print(
            f"{kind:16} {mean(first):6.3f} {quantiles(first, n=10)[0]:13.3f} {mean(second):7.3f}"
            f" {100 * mean(refused):18.2f} {sum(dead):5} {seeds[first.index(min(first))]:11}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
