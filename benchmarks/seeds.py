"""Lives through many bad days and checks the promises: `[FIRST_SEED COUNT]`."""

import sys
from concurrent.futures import ProcessPoolExecutor

from duebell_tools.simulator.promises import broken_promises


def main(first_seed=0, count=10_000):
    with ProcessPoolExecutor() as pool:
        seeds = range(first_seed, first_seed + count)
        failures = [broken for broken in pool.map(broken_promises, seeds, chunksize=50) if broken]
    for broken in failures:
        print(*broken[:3], sep="\n")
    print(f"{count - len(failures):,} of {count:,} seeds kept every promise")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
