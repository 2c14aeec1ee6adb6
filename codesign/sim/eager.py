"""Searching the next frame while the scene takes in this one. That never changes results."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from codesign.core.frames import Frame, Image
from codesign.core.threads import awaited, in_background
from codesign.detectors.interface import Backend
from codesign.motion.detector import MotionSettings
from codesign.platforms.jobs import Job
from codesign.platforms.profile import Profile
from codesign.runtime.executor import Executor
from codesign.runtime.requests import Done


class _Begun(NamedTuple):
    bgr: Image
    jobs: list[Job]
    results: Future[list[Done]]


class EagerExecutor(Executor):
    """Once two frames have begun with the same searches of the whole, it expects them again."""

    def __init__(self, profile: Profile, backend: Backend, settings: MotionSettings) -> None:
        super().__init__(profile, backend, settings)
        self._frame: Frame | None = None
        self._searches: list[Job] = []
        self._expected: list[Job] = []
        self._begun: dict[int, _Begun] = {}
        """By frame. On a timetable, the next is begun before this one is run."""

    def begin(self, frame: Frame) -> None:
        """Start on a frame that is likely to be taken. Any thread may call this."""
        if jobs := self._expected:
            results = in_background(partial(super().run, frame, jobs), self._backend.threads)
            self._begun[frame.index] = _Begun(frame.bgr, jobs, results)

    def run(self, frame: Frame, jobs: Sequence[Job]) -> list[Done]:
        if frame is self._frame:
            return super().run(frame, jobs)
        searches = list(filter(self._can_begin, jobs))
        self._expected = searches if searches == self._searches else []
        self._frame, self._searches = frame, searches
        due = [self._begun.pop(index) for index in list(self._begun) if index <= frame.index]
        for bgr, begun_jobs, results in [each for each in due if not each.results.cancel()]:
            if bgr is frame.as_it_came.bgr and begun_jobs == searches:
                others = iter(super().run(frame, [job for job in jobs if job not in searches]))
                early = iter(awaited(results))
                return [next(early if job in searches else others) for job in jobs]
        return super().run(frame, jobs)

    def _can_begin(self, job: Job) -> bool:
        """A user's class has no digest, and is shown only the frames that are taken."""
        detector = self.way(job).detector
        return bool(detector and detector.digest and job.regions.purpose == "whole")
