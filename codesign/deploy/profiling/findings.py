"""What has been measured of this machine, and the platform file that it makes."""

import math

from codesign.core.frames import Size
from codesign.core.objects import CONFIRM, MOTION
from codesign.core.threads import usable_cores
from codesign.deploy.hardware import Hardware
from codesign.deploy.machine import Timing
from codesign.deploy.profiling.candidates import MOTION_NAMES
from codesign.deploy.profiling.regression import SHARED, Times, host_times, job_times
from codesign.detectors.network import Network
from codesign.platforms.file import (
    HostWork,
    Implementation,
    PlatformFile,
    StepPrice,
    load_platform,
)
from codesign.platforms.jobs import REFERENCE_SIZE
from codesign.platforms.offer import reference_work
from codesign.platforms.parts import NetworkRate, Processor, Scaling, main_kind
from codesign.platforms.profile import Profile, Way


class Findings:
    def __init__(self, offered: Profile, size: Size, hardware: Hardware) -> None:
        self.timings: list[Timing] = []
        self.watts: dict[str, float | None] = {}
        """Above idle, by implementation. With no meter they are not known."""
        self.clock: Scaling | None = None
        self.reference_ms: float | None = None
        self.stream_ms: float | None = None
        self.mode_share = self.shift_share = 0.0
        self._offered = offered
        self._frame_share = math.prod(size) / math.prod(REFERENCE_SIZE)
        self._devices, self._gauge = hardware

    @property
    def timed_ways(self) -> dict[str, dict[str, Way]]:
        """The implementations to time, each with its way for each task."""
        found: dict[str, dict[str, Way]] = {}
        for task, ways in self._offered.ways.items():
            for name, way in ways.items():
                if not (self._is_lent(way) or self._devices.veto(way)):
                    found.setdefault(name, {})[task] = way
        return found

    @property
    def cpu_work(self) -> tuple[str, list[str]]:
        """An implementation that needs only the CPU, with its tasks."""
        timed = self.timed_ways.items()
        return next((n, [*w]) for n, w in timed if next(iter(w.values())).kinds == {"cpu"})

    def platform(self) -> PlatformFile:
        tasks: dict[str, dict[str, Implementation]] = {task: {} for task in self._offered.ways}
        rates: dict[str, NetworkRate] = {}
        for name, ways in self.timed_ways.items():
            times = job_times(self.timings, name, ways, self.mode_share)
            for task, way in ways.items():
                tasks[task][name] = entry = self._implementation(task, name, way, times)
                if entry.gmacs and task != CONFIRM:
                    rates.setdefault(main_kind(way.kinds), _rate(name, entry, entry.gmacs))
        stands_for = self._devices.board.stands_for
        lender = load_platform(stands_for) if stands_for else self._offered.file
        for task, offered in self._offered.ways.items():
            lent = [name for name, way in offered.items() if self._is_lent(way)]
            tasks[task] |= {name: _without_watts(lender.tasks, task, name) for name in lent}
        places = {place for each in tasks.values() for e in each.values() for place in e.places}
        processors = {
            name: Processor(
                kind=processor.kind,
                cores=usable_cores() if processor.kind == "cpu" else 1,
                origin="assumed",
                clock=self.clock if processor.kind == "cpu" else None,
                network=rates.get(name),
            )
            for name, processor in self._offered.file.processors.items()
            if name in places or self._devices.drives(name)
        }
        found = {
            "processors": processors,
            "links": {name: link for name, link in lender.links.items() if name in places},
            "tasks": {task: entries for task, entries in tasks.items() if entries},
            "host": self._host(tasks[MOTION][MOTION_NAMES["cpu"]].steps[0]),
            "reference_ms": self.reference_ms,
        }
        return self._gauge.with_idle(self._offered.file.model_copy(update=found))

    def _is_lent(self, way: Way) -> bool:
        return bool(self._devices.board.stands_for) and "fpga" in way.kinds

    def _host(self, motion: StepPrice) -> dict[HostWork, StepPrice]:
        times: dict[HostWork, Times] = {
            "decode": host_times(self.timings, "decode"),
            "register": host_times(self.timings, "register", self.shift_share),
            "track": host_times(self.timings, "track"),
        }
        if self.mode_share:
            still_ms = motion.fixed_ms + motion.ms * self._frame_share
            times["mixture"] = {"ms": round(self.mode_share * still_ms, 4)}
        if self.stream_ms is not None:
            times["stream"] = {"ms": round(self.stream_ms, 4)}
        watts = self.watts.get(self.cpu_work[0])
        return {work: _step(work, "cpu", each, watts) for work, each in times.items()}

    def _implementation(
        self, task: str, name: str, way: Way, times: dict[str, Times]
    ) -> Implementation:
        on, watts, gmacs = main_kind(way.kinds), self.watts[name], None
        steps = [_step(f"{task} ({name})", on, times[task], watts)]
        if SHARED in times:
            steps.insert(0, _step(f"shared ({name})", on, times[SHARED], watts))
        if isinstance(way.detector, Network):
            gmacs = way.detector.gmacs(reference_work(way.detector, way.search, task))
        return Implementation(
            detector=way.entry.detector, steps=tuple(steps), gmacs=gmacs or None, origin="measured"
        )


def _step(name: str, on: str, times: Times, watts: float | None) -> StepPrice:
    described = {"name": name[:80], "on": on, "watts": watts, "origin": "measured"}
    return StepPrice.model_validate(times | described)


def _rate(name: str, entry: Implementation, gmacs: float) -> NetworkRate:
    """Return the speed from which the price of a model that was not timed is derived."""
    (step,) = entry.steps
    gmac_ms = sum(step.times_ms.values()) / gmacs
    source = f"the speed of {name}"
    return NetworkRate(gmac_ms=gmac_ms, watts=step.watts, origin="derived", source=source)


def _without_watts(
    tasks: dict[str, dict[str, Implementation]], task: str, name: str
) -> Implementation:
    entry = tasks.get(task, tasks["car"])[name]
    steps = [step.model_copy(update={"watts": None, "watts_origin": None}) for step in entry.steps]
    return entry.model_copy(update={"steps": tuple(steps), "miss_rate_percent": None})
