"""Quotas that the pacer is not told, drawn from a seed."""

import math
from dataclasses import dataclass
from random import Random

from duebell_tools.simulator.quota import Quota, Shape

KINDS = ("right", "overstated", "silent", "penalty", "neighbour", "outage", "long window")


@dataclass(frozen=True)
class Trial:
    kind: str
    quota: Quota
    ceiling: float
    concurrency: int
    jobs: int


def generate(seed):
    random, kind = Random(seed), KINDS[seed % len(KINDS)]
    rate = math.exp(random.uniform(math.log(0.2), math.log(1000)))
    rate = round(rate) if rate > 1 else rate
    length_s = max(random.uniform(60, 240) if rate < 200 else 60, 60 / rate)
    start_s = random.uniform(0.05, 0.4) * length_s
    end_s = start_s + random.uniform(0.1, 0.4) * length_s
    shape = random.choice([Shape.BUCKET, *Shape])
    traits = {
        "shape": shape,
        "window_s": random.choice([0.25, 1, 1, 1, 2, 5] if shape is Shape.BUCKET else [1, 1, 2]),
        "latency_s": random.choice([0.02, 0.1, 0.1, 0.3, 1]),
    }
    traits |= {
        "silent": {"retry_after": False},
        "penalty": {"penalty_s": random.choice([3, 5, 10, 30])},
        "neighbour": {"changes": ((start_s, rate * random.uniform(0.2, 0.7)), (end_s, rate))},
        "outage": {"outages": ((start_s, end_s),)},
        "long window": {"window_s": random.choice([10, 30, 60])},
    }.get(kind, {})
    if kind in ("neighbour", "outage", "long window"):
        traits["retry_after"] = random.random() < 0.75
    told_right = kind == "right" or (kind in ("neighbour", "outage") and random.random() < 0.7)
    ceiling = rate if told_right else min(2000, rate * math.exp(random.uniform(0.1, 1.6)))
    concurrency = min(1000, max(4, math.ceil(2 * ceiling * (traits["latency_s"] + 0.05))))
    return Trial(kind, Quota(rate=rate, **traits), ceiling, concurrency, round(rate * length_s))
