"""Timing each implementation alone, and metering it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from statistics import median

import numpy as np

from codesign.core.frames import Frame
from codesign.core.objects import MOTION
from codesign.deploy.hardware import Hardware
from codesign.deploy.machine import Timing
from codesign.mapper.planner import Planner
from codesign.motion.detector import MotionSettings
from codesign.platforms.jobs import Job
from codesign.runtime.executor import Executor

SCALES = 0.4, 0.7, 1.0
"""Of the working frame's sides."""
REPEATS = 3
POWER_S = 1.5
"""Meters may average over a second."""


class Trials:
    def __init__(
        self, planner: Planner, motion: MotionSettings, hardware: Hardware, frame: Frame
    ) -> None:
        self._planner, self._motion, self._frame = planner, motion, frame
        self._devices, self._gauge = hardware

    def timings(self, name: str, tasks: Sequence[str]) -> Iterator[Timing]:
        """Time an implementation of some tasks on all sorts of work."""
        for scale in SCALES:
            width, height = (round(side * scale) for side in self._planner.size)
            for jobs in _varied(replace(self._planner, size=(width, height)), name, tasks):
                if (duration_ms := self.time_ms(jobs)) is not None:
                    yield Timing(tuple(jobs), duration_ms)

    def full_load(self, name: str, tasks: Sequence[str]) -> list[Job]:
        return [self._planner.whole_frame(task, name) for task in tasks]

    def time_ms(self, jobs: Sequence[Job]) -> float | None:
        durations_s = list(islice(self._durations_s(jobs), 1, REPEATS + 1))
        return 1000 * median(durations_s) if durations_s else None

    def watts(self, jobs: Sequence[Job]) -> float | None:
        """Return the power above idle, if all the processors that the jobs need have a meter."""
        if all(map(self._gauge.meter_of, self._kinds(jobs))):
            start_s, start_j = time.perf_counter(), self._gauge.read()
            for _ in self._durations_s(jobs):
                if (busy_s := time.perf_counter() - start_s) > POWER_S:
                    return round(max(self._gauge.read() - start_j, 0.0) / busy_s, 3)
        return None

    def _kinds(self, jobs: Sequence[Job]) -> frozenset[str]:
        return self._planner.profile.ways[jobs[0].task][jobs[0].implementation].kinds

    def _durations_s(self, jobs: Sequence[Job]) -> Iterator[float]:
        """Run jobs again and again, until a device that they need fails."""
        executor = Executor(self._planner.profile, self._devices.backend, self._motion)
        # The same colours each time give motion no extra modes. But the FPGA is sent only a frame
        # that differs from the one in its store, so the grey changes by a level.
        greys = self._frame.grey, self._frame.grey ^ np.uint8(1)
        for number in count():
            frame = replace(self._frame, time_s=number / 25, grey=greys[number % 2])
            start_s = time.perf_counter()
            work = partial(executor.run, frame, jobs)
            if self._devices.attempt(self._kinds(jobs), frame, work) is None:
                return
            yield time.perf_counter() - start_s


def _varied(planner: Planner, name: str, tasks: Sequence[str]) -> Iterator[list[Job]]:
    """Yield the whole frame for each task and for all together, and one region and several."""
    detector = planner.profile.ways[tasks[0]][name].detector
    tasks = tasks[:1] if detector and detector.has_one_pass else tasks
    whole = [planner.whole_frame(task, name) for task in tasks]
    yield from ([job] for job in whole)
    if whole[1:]:
        yield whole
    boxes = np.array([[0.1 * i, 0.1 * i, 0.08, 0.15] for i in range(1, 5)]) * (planner.size * 2)
    spots = (
        planner.spots(task, name, some)
        for task in tasks
        if task != MOTION
        for some in (boxes[:1], boxes)
    )
    yield from ([job] for job in spots if job.levels)
