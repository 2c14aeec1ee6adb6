"""Searching the next frame while the scene takes in this one. That never changes results."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from codesign.core.frames import Frame
from codesign.core.threads import awaited, in_background
from codesign.platforms.jobs import Job
from codesign.runtime.executor import Executor
from codesign.runtime.requests import Done


class _Begun(NamedTuple):
    frame: Frame
    jobs: list[Job]
    results: Future[list[Done]]


class EagerExecutor(Executor):
    """Once two frames have begun with the same searches of the whole, it expects them again."""

    _frame: Frame | None = None
    _searches: Sequence[Job] = ()
    _is_habit = False
    _begun: _Begun | None = None

    def begin(self, frame: Frame) -> None:
        """Start on a frame that is likely to be the next. Any thread may call this."""
        if self._is_habit and (jobs := list(self._searches)):
            search = partial(super().run, frame, jobs)
            self._begun = _Begun(frame, jobs, in_background(search, self._backend.threads))

    def run(self, frame: Frame, jobs: Sequence[Job]) -> list[Done]:
        if frame is self._frame:
            return super().run(frame, jobs)
        searches = list(filter(self._can_begin, jobs))
        self._frame, self._searches, self._is_habit = frame, searches, searches == self._searches
        begun, self._begun = self._begun, None
        is_under_way = begun and not begun.results.cancel() and begun.jobs == searches
        if not (begun and is_under_way and begun.frame.bgr is frame.as_it_came.bgr):
            return super().run(frame, jobs)
        others = iter(super().run(frame, [job for job in jobs if not self._can_begin(job)]))
        early = iter(awaited(begun.results))
        return [next(early if self._can_begin(job) else others) for job in jobs]

    def _can_begin(self, job: Job) -> bool:
        """A user's class has no digest, and is shown only the frames that are taken."""
        detector = self.way(job).detector
        return bool(detector and detector.digest and job.regions.purpose == "whole")
