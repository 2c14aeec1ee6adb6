"""Getting the outcome of each run of a sweep: from the cache, or by simulating it."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import NamedTuple

from codesign.core.errors import InputError
from codesign.platforms.file import SUPPLY
from codesign.results.joined import score_logs
from codesign.results.report import run_section
from codesign.results.scoring import Tally, scored_kinds
from codesign.runtime.ledger import Account
from codesign.runtime.options import RunOptions
from codesign.runtime.run import Run
from codesign.runtime.setup import Setup, footage_for
from codesign.sim.recalling import PartedWaysError
from codesign.sim.replay import replay, scheduled
from codesign.sim.simulation import simulated_summary
from codesign.sweeps.cache import SLEEP, Keys, Outcome, keep, memo_key, recall, runs_users_code
from codesign.sweeps.executors import Workers
from codesign.sweeps.space import identity
from codesign.traces.clip import Clip
from codesign.traces.writer import Progress


class _Wanted(NamedTuple):
    point: RunOptions
    key: str
    memo_key: bytes | None


class Runs:
    def __init__(self, workers: Workers) -> None:
        self._workers, self._keys = workers, Keys()
        self._footage: dict[object, list[Clip]] = {}
        self._outcomes: dict[str, Outcome] = {}
        self._missing: dict[str, _Wanted] = {}
        self.computed = self.recalled = 0

    def footage(self, point: RunOptions) -> list[Clip]:
        if (source := (point.trace, point.clips, point.camera)) not in self._footage:
            self._footage[source] = footage_for(point)
        return self._footage[source]

    def checked(self, point: RunOptions) -> Setup:
        """Raises InputError if a point cannot run."""
        run = Run(Setup(point))
        scheduled(run, self.footage(point))
        return run.setup

    def want(self, setup: Setup) -> None:
        """Take a run from the cache, or else leave it for `compute`."""
        point = setup.options
        if (name := identity(point)) in self._outcomes or name in self._missing:
            return
        key = self._keys.of(setup, self.footage(point))
        if (kept_as := memo_key(key, setup)) and (outcome := recall(kept_as)):
            self._outcomes[name] = outcome
            self.recalled += 1
        else:
            self._missing[name] = _Wanted(point, key, kept_as)

    def compute(self, progress: Progress) -> None:
        """Each outcome is kept as it arrives, so an interrupted sweep resumes."""
        missing, count = self._missing, len(self._missing)
        points = {name: wanted.point for name, wanted in missing.items()}
        for wave in _waves(points, self._workers.count):
            tasks = [partial(simulate_point, name, points[name]) for name in wave]
            with closing(self._workers.completed(tasks)) as results:
                for result in results:
                    self._take(*result)
                    progress(1 - len(missing) / count)

    def _take(self, name: str, key: str, outcome: Outcome) -> None:
        if key != (wanted := self._missing.pop(name)).key:
            raise InputError(
                "an input changed during the sweep, or a worker has other files or "
                "other versions of codesign and its libraries"
            )
        self._outcomes[name] = outcome
        self.computed += 1
        if wanted.memo_key:
            keep(wanted.memo_key, outcome)

    def outcome(self, point: RunOptions) -> Outcome:
        return self._outcomes[identity(point)]


def _waves(points: Mapping[str, RunOptions], workers: float) -> list[list[str]]:
    """Order runs so that those with the most in common do not go side by side.

    They would each compute the same results. So the first run of each policy on each platform
    goes in one wave, and the rest follow in turns. If every run has a core, none waits.
    """
    if len(points) <= workers:
        return [list(points)]
    turns: dict[str, int] = {}
    seen: Counter[str] = Counter()
    for name, point in points.items():
        turns[name] = seen[kind := repr((point.trace, point.clips, point.policy, point.platform))]
        seen[kind] += 1
    rest = sorted(filter(turns.__getitem__, points), key=turns.__getitem__)
    return [[name for name in points if not turns[name]], rest]


def simulate_point(name: str, point: RunOptions, threads: int | None) -> tuple[str, str, Outcome]:
    """Return a point's name, its key as this process sees it after the run, and its outcome."""
    setup, clips = Setup(point), footage_for(point)
    try:
        replay(run := Run(setup), clips, threads=threads, follows=not runs_users_code(setup))
    except PartedWaysError:
        replay(run := Run(setup), clips, threads=threads)
    return name, Keys().of(setup, clips), _outcome(run)


def found_in(tally: Tally) -> list[str]:
    """Return a name for each true event that was found, which is the same in every run."""
    return [json.dumps([true.kind, true.start_s, true.box], default=float) for true in tally.found]


def _outcome(run: Run) -> Outcome:
    setup, summary = run.setup, simulated_summary(run)
    kinds = scored_kinds([each.clip for each in run.logs], setup.watched)
    found = [
        f"{each.clip.name} {name}"
        for each, tallies in zip(run.logs, score_logs(run.logs, kinds, setup.settings), strict=True)
        for tally in tallies.values()
        for name in found_in(tally)
    ]
    section = "" if setup.options.phase else run_section(run, summary)
    return Outcome(summary, section, found, _assumed_w(run))


def _assumed_w(run: Run) -> dict[str, float]:
    file, ledgers = run.setup.platform, [shift.ledger for shift in run.shifts]
    elapsed_s = sum(ledger.elapsed_s for ledger in ledgers)
    watts: dict[str, float] = defaultdict(float)
    for account, joules in (pair for ledger in ledgers for pair in ledger.joules.items()):
        if account.device == SUPPLY:
            if file.supply and file.supply.origin == "assumed":
                watts["the supply's loss"] += joules / elapsed_s
        elif account.is_assumed:
            watts[_figure(account)] += joules / file.efficiency / elapsed_s
    return {name: each for name, each in watts.items() if each}


def _figure(account: Account) -> str:
    if account.group == "load":
        return f"the {account.device}"
    if account.group == "state" and account.name != "idle":
        return f"{SLEEP}{account.device}: {account.name})"
    return f"{account.name} ({account.device})"
