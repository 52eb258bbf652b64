"""Faults that a simulation's checker must notice, and the search for a seed in which it does.

A fault is planted at a port while the simulation runs, or in the evidence that a finished run has
left. Neither kind knows anything of the code behind the ports.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import pytest

SEEDS = range(200)  # a search stops at the first seed that shows its fault


@dataclass(frozen=True)
class Fault:
    name: str
    breach: str  # a pattern for what the checker must say
    breaches_in: Callable[[int], list[str]]


class PlantedFaults:
    def __init__(self, simulation, checker):
        self._simulation, self._checker = simulation, checker
        self.all = []
        self._clean_run = cache(self._run_clean)
        self.first_noticed = cache(self._search)

    def at_a_port(self, breach, **situation):
        """The fault is `plant(run, patch)`, before the run. Its patches end before the check."""

        def add(plant):
            def breaches_in(seed):
                run = self._simulation(seed, **situation)
                with pytest.MonkeyPatch.context() as patch:
                    plant(run, patch)
                    run.live()
                found = self._matching(breach, run)
                if found:
                    self._clean_run(seed, **situation)
                return found

            self.all.append(Fault(plant.__name__, breach, breaches_in))

        return add

    def in_the_evidence(self, breach, **situation):
        """The fault is `plant(run, patch)`, after a clean run that these faults share."""

        def add(plant):
            def breaches_in(seed):
                run = self._clean_run(seed, **situation)
                with pytest.MonkeyPatch.context() as patch:
                    plant(run, patch)
                    return self._matching(breach, run)

            self.all.append(Fault(plant.__name__, breach, breaches_in))

        return add

    def _run_clean(self, seed, **situation):
        """Without the fault the seed must pass, or its breach would prove nothing."""
        run = self._simulation(seed, **situation)
        run.live()
        assert list(self._checker(run)) == [], f"seed {seed} fails without a planted fault"
        return run

    def _matching(self, breach, run):
        return [each for each in self._checker(run) if re.match(breach, each)]

    def _search(self, fault):
        return next(filter(None, map(fault.breaches_in, SEEDS)), [])


def ignore(run, patch, kind):
    """Operations of this kind are confirmed, and not carried out."""
    dispatch = run.cloud.dispatch
    patch.setattr(run.cloud, "dispatch", lambda op: "done" if type(op) is kind else dispatch(op))


def change_results(run, patch, kind, change):
    dispatch = run.cloud.dispatch

    def changed(operation):
        result = dispatch(operation)
        return change(result) if type(operation) is kind else result

    patch.setattr(run.cloud, "dispatch", changed)
