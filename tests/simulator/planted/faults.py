"""Faults that a simulation's checker must notice, and the search for a seed in which it does.

A fault is planted at a port while the simulation runs, or in the evidence that a finished run has
left. Neither kind knows anything of the code behind the ports.
"""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import pytest

from tests.simulator.planted.checks import lines_that_yield

SEEDS = range(200)  # a search stops at the first seed that shows its fault


@dataclass(frozen=True)
class Fault:
    name: str
    breach: str  # a pattern for what the checker must say
    tripped_in: Callable[[int], set]  # for a seed, the checks that fail. Empty if it goes unnoticed


class PlantedFaults:
    def __init__(self, simulation, checker):
        self._simulation, self._checker = simulation, checker
        self.all = []
        self._clean_run = cache(self._run_clean)
        self.tripped_by = cache(self._search)

    def at_a_port(self, breach, **situation):
        """The fault is `plant(run, patch)`, before the run. Its patches end before the check."""

        def add(plant):
            def tripped_in(seed):
                run = self._simulation(seed, **situation)
                with pytest.MonkeyPatch.context() as patch:
                    plant(run, patch)
                    run.live()
                found = self._tripped(breach, run)
                return found if found and self._clean_run(seed, **situation) else set()

            self.all.append(Fault(plant.__name__, breach, tripped_in))

        return add

    def in_the_evidence(self, breach, **situation):
        """The fault is `plant(run, patch)`, after a clean run that these faults share."""

        def add(plant):
            def tripped_in(seed):
                if not (run := self._clean_run(seed, **situation)):
                    return set()
                with pytest.MonkeyPatch.context() as patch:
                    plant(run, patch)
                    return self._tripped(breach, run)

            self.all.append(Fault(plant.__name__, breach, tripped_in))

        return add

    def _run_clean(self, seed, **situation):
        """None if the seed fails without a fault, since a breach there would prove nothing."""
        run = self._simulation(seed, **situation)
        run.live()
        if breaches := list(self._checker(run)):
            warnings.warn(f"seed {seed} with {situation} fails by itself: {breaches}", stacklevel=1)
            return None
        return run

    def _tripped(self, breach, run):
        is_noticed = any(re.match(breach, each) for each in self._checker(run))
        return lines_that_yield(self._checker(run)) if is_noticed else set()

    def _search(self, fault):
        return next(filter(None, map(fault.tripped_in, SEEDS)), set())


def ignore(run, patch, kind):
    """Operations of this kind are confirmed, and not carried out."""
    dispatch = run.cloud.dispatch
    patch.setattr(run.cloud, "dispatch", lambda op: "done" if type(op) is kind else dispatch(op))
