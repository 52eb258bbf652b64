"""Lives through many bad days, checks the promises, and lists every seed that breaks one."""

import sys
import traceback
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from duebell_tools.simulator.promises import SIMULATIONS


def broken_in(names, seed):
    """An error counts as a failure of its seed, so that the other seeds still run."""
    broken = []
    for name in names:
        try:
            broken += list(dict.fromkeys(SIMULATIONS[name](seed)))[:3]
        except Exception:
            broken.append(f"seed {seed}, {name}: {traceback.format_exc(limit=-3)}")
    return broken


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument("count", type=int, nargs="?", default=10_000)
    parser.add_argument("--only", choices=SIMULATIONS, help="run this simulation alone")
    parser.add_argument("--processes", type=int, help="one for each core, unless given")
    args = parser.parse_args()
    seeds, failed = range(args.first_seed, args.first_seed + args.count), []
    run = partial(broken_in, [args.only] if args.only else list(SIMULATIONS))
    with ProcessPoolExecutor(args.processes) as pool:
        for seed, broken in zip(seeds, pool.map(run, seeds, chunksize=10), strict=True):
            if broken:
                failed.append(seed)
                print(*broken, sep="\n", flush=True)
    print(f"{args.count - len(failed):,} of {args.count:,} seeds kept every promise")
    if failed:
        print("These did not:", *failed)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
