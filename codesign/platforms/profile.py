"""What jobs cost on a platform."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from codesign.core.pyramid import Level, pixel_count
from codesign.detectors.interface import Detector, Regions, Search
from codesign.devices.pace import scan_cycles
from codesign.hog.placements import QUICK
from codesign.platforms.file import HostWork, Implementation, PlatformFile, StepPrice
from codesign.platforms.jobs import REFERENCE_SIZE, Job, Step, whole_pyramid
from codesign.platforms.schedule import makespan_ns

Clocks = Mapping[str, float]
"""Megahertz, by processor."""


class Price(NamedTuple):
    time_ms: float
    energy_j: float
    """Above idle."""

    @property
    def power_w(self) -> float:
        """The mean power above idle, while working."""
        return 1000 * self.energy_j / self.time_ms if self.time_ms else 0.0


class Way(NamedTuple):
    """An implementation that can run, with all that is known of it."""

    entry: Implementation
    """With its steps priced."""
    detector: Detector | None
    """None for motion."""
    search: Search
    kinds: frozenset[str]
    """Of the processors that it needs."""
    reference_px: int
    """The pixels that its steps' `ms` are for."""
    miss_rate_percent: float | None = None
    is_poor: bool = False
    """Whether another of its task's is so much more accurate that it is not picked unasked."""
    pixels_per_clock: int | None = None
    """The FPGA's, if that scales the frame from its store."""

    def amount(self, job: Job, is_stored: bool = False) -> float:
        """Return how many times its steps' `ms` a job takes.

        An FPGA that scales goes by its cycles, as a share of those for the whole frame. It scans
        while a frame arrives, which it cannot do for one that `is_stored` already.
        """
        if not (pace := self.pixels_per_clock):
            return job.pixels / self.reference_px
        size = job.regions.size
        cycles = scan_cycles(job.levels, pace, None if is_stored else size)
        whole = whole_pyramid(size)
        return pixel_count(whole) / self.reference_px * (cycles / scan_cycles(whole, pace, size))


@dataclass(frozen=True, eq=False)
class Profile:
    """What works now, and its prices. A machine hands out a new one when that changes."""

    file: PlatformFile
    """With only the implementations that work."""
    ways: Mapping[str, Mapping[str, Way]]
    """By task, and then by name."""
    refusals: Sequence[str] = ()
    """Why others are not offered."""
    clocks: Clocks = field(default_factory=dict)
    """Those at which it prices work, where they are not the governors'."""

    def at(self, clocks: Clocks) -> Self:
        """Return the prices at other clocks."""
        return replace(self, clocks=clocks)

    def job(self, task: str, implementation: str, regions: Regions) -> Job:
        """Return a job on some regions. For a task that the platform lacks, it has no work."""
        if not (ways := self.ways.get(task)):
            return Job(task, implementation, regions, ())
        way = ways.get(implementation) or ways[self.choices(task)[0]]
        if way.detector is None:
            return Job(
                task, implementation, regions, (Level((0, 0, *regions.size), *regions.size),)
            )
        work = way.detector.plan(way.search, regions)
        return Job(task, implementation, regions, work, way.search.variant == QUICK)

    def choices(self, task: str) -> list[str]:
        """Return the implementations of a task among which a built-in policy picks."""
        return [name for name, way in self.ways.get(task, {}).items() if not way.is_poor]

    def lower(self, jobs: Sequence[Job], before: Sequence[Job] = ()) -> list[Step]:
        """Return the steps that run `jobs`. Each comes after those that it waits for.

        `before` are the jobs that have run on the same frame, and may have left it in an FPGA.
        """
        steps: list[Step] = []
        places: dict[object, int] = {}
        works: dict[object, object] = {}
        stored = {price for job in before for price in self._storing(job)}
        for job in (job for job in jobs if job.levels):
            way = self.ways[job.task][job.implementation]
            is_one_pass = way.detector and way.detector.has_one_pass
            frames = math.prod(job.regions.size) / math.prod(REFERENCE_SIZE)
            work = works.setdefault((job.levels, job.is_quick), object())  # quicker to compare
            numbers = self._step_numbers[job.task, job.implementation]
            own: tuple[int, ...] = ()
            storing = self._storing(job)
            is_stored = bool(storing) and stored >= storing
            amount, is_split = way.amount(job, is_stored), way.entry.origin != "assumed"
            for index, price in enumerate(way.entry.steps):
                key = (way.detector, price.on, index) if is_one_pass else numbers[index]
                place = len(steps)
                if is_stored and price.is_for_frame and (key, True) not in places:
                    continue  # it ran before
                if is_one_pass or self.file.share_steps:
                    place = places.setdefault((key, price.is_for_frame or work), place)
                if place == len(steps):
                    step = self._step(price, amount, len(job.levels), frames)
                    steps.append(step._replace(after=own, is_assumed=step.is_assumed > is_split))
                own += (place,)
            stored |= storing
        return steps

    @cached_property
    def _step_numbers(self) -> dict[tuple[str, str], list[int]]:
        """Equal steps share a number, but for those of one job, such as its two transfers."""
        numbers: dict[object, int] = {}
        return {
            (task, name): [
                numbers.setdefault((price, way.entry.steps[:index].count(price)), len(numbers))
                for index, price in enumerate(way.entry.steps)
            ]
            for task, ways in self.ways.items()
            for name, way in ways.items()
        }

    def _storing(self, job: Job) -> set[StepPrice]:
        """Return the steps by which a job leaves its frame in an FPGA's store, for others too."""
        way = self.ways.get(job.task, {}).get(job.implementation)
        if not (way and way.pixels_per_clock and job.levels and self.file.share_steps):
            return set()
        return {price for price in way.entry.steps if price.is_for_frame}

    def host_steps(self, work: HostWork, count: float) -> list[Step]:
        """Return the steps of some host work: none, where the platform gives it for free."""
        counts: dict[HostWork, float] = {work: count}
        if work == "track":
            counts["spot_check"] = 1
        host = self.file.host
        return [self._step(host[name], count) for name, count in counts.items() if name in host]

    def price(self, jobs: Sequence[Job]) -> Price:
        steps = self._clocked(jobs)
        return Price(makespan_ns(steps, self.file.overlap) / 1e6, energy_j(steps))

    def frugal(self, job: Job, awake_w: float = 0.0) -> Job:
        """Return the same look by the implementation that takes it for the least energy.

        `awake_w` is what the machine draws for being awake at all, if it could sleep instead.
        """

        def cost(choice: Job) -> float:
            return sum(s.duration_ns * (s.watts + awake_w) for s in self._clocked([choice]))

        return min((self._moved(job, n) for n in self.choices(job.task)), key=cost, default=job)

    def _moved(self, job: Job, name: str) -> Job:
        if self.ways[job.task][name].detector is None:
            return replace(job, implementation=name)
        return self.job(job.task, name, job.regions)

    def _clocked(self, jobs: Sequence[Job]) -> list[Step]:
        factors = self._factors
        return [scaled(s, *factors[s.on]) if s.on in factors else s for s in self.lower(jobs)]

    @cached_property
    def _factors(self) -> dict[str, tuple[float, float]]:
        factors = {}
        for name, processor in self.file.processors.items():
            if clock := processor.clock:
                governed_mhz = clock.clocks_mhz[0 if clock.governor == "powersave" else -1]
                factors[name] = clock.factors(clock.at_least(self.clocks.get(name, governed_mhz)))
        return factors

    @cached_property
    def _has_watts(self) -> bool:
        return self.file.has_watts

    def _step(self, price: StepPrice, amount: float, levels: int = 0, frames: float = 1) -> Step:
        duration_ms = price.fixed_ms + price.ms * amount + price.level_ms * levels
        duration_ns = max(round(1e6 * (duration_ms + price.frame_ms * frames)), 1)
        # With watts that are not known, the least energy is taken to be the least time.
        watts = price.watts or 0.0 if self._has_watts else 1.0
        return Step(price.name, price.on, duration_ns, watts, (), price.is_assumed)


def scaled(step: Step, time_factor: float, watts_factor: float) -> Step:
    duration_ns = max(round(step.duration_ns * time_factor), 1)
    return step._replace(duration_ns=duration_ns, watts=step.watts * watts_factor)


def energy_j(steps: Sequence[Step]) -> float:
    return sum(step.duration_ns * step.watts for step in steps) / 1e9
