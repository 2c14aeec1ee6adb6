"""A simulated camera: the SimPy process that serves one frame loop."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from codesign.core.frames import Frame, SourceFrame
from codesign.platforms.file import HostWork
from codesign.platforms.jobs import Job
from codesign.platforms.schedule import Process
from codesign.runtime.log import FrameRecord
from codesign.runtime.loop import FrameLoop, served
from codesign.runtime.requests import Done, EndFrame, NextFrame, Reply, Request, RunHost, RunJobs
from codesign.sim.ahead import Foresight
from codesign.sim.machine import SimulatedMachine


class Results(Protocol):
    """Where the results of jobs come from: an `EagerExecutor`, or what stands in for one."""

    def begin(self, frame: Frame) -> None: ...

    def run(self, frame: Frame, jobs: Sequence[Job]) -> list[Done]: ...


class SimulatedCamera:
    """Results are real, and only time and power are modelled."""

    def __init__(
        self,
        machine: SimulatedMachine,
        loop: FrameLoop,
        frames: Iterator[SourceFrame],
        results: Results,
        lag_ns: int,
        foresight: Foresight | None = None,
    ) -> None:
        """Each frame arrives `lag_ns` after its own time."""
        self._lag_ns, self._foresight = lag_ns, foresight
        self._prepared: Frame | None = None
        self._frame_jobs: list[Job] = []
        self._machine, self._loop, self._frames, self._results = machine, loop, frames, results

    def process(self, on_frame: Callable[[FrameRecord], object]) -> Process:
        return served(self._loop.requests(on_frame), self._serve)

    def _serve(self, request: Request) -> Process:
        machine, profile, spans = self._machine, self._loop.planner.profile, []
        match request:
            case NextFrame(not_before_s):
                wake_s = not_before_s if 1e9 * not_before_s > machine.now_ns else None
                value = yield from self._next_frame(round(1e9 * not_before_s))
                if value and self._foresight:
                    self._prepared = self._foresight.take(value, wake_s)
            case RunJobs(frame, jobs, clocks):
                spans = yield from machine.play(profile.lower(jobs, self._frame_jobs), clocks)
                if self._foresight and jobs and not self._frame_jobs:
                    self._foresight.decoding.refill()
                self._frame_jobs += jobs
                value = self._results.run(frame, jobs)
            case RunHost(work, count, do, clocks):
                spans = yield from machine.play(profile.host_steps(work, count), clocks)
                value = self._do(work, do)
            case EndFrame(value, alarms):
                self._frame_jobs.clear()
                machine.ledger.spend(value)
                if alarms:
                    machine.ledger.alarm(machine.now_ns, self)
                machine.ledger.read(machine.now_ns)
        machine.ledger.advance(machine.now_ns)
        return Reply(value, machine.now_ns, spans)

    def _do(self, work: HostWork, do: Callable[[], object]) -> object:
        """Do some host work, and have the next frame got ready once its time can be told."""
        if work == "track" and self._foresight:  # the frame's last work, which has been charged
            self._foresight.expect((self._machine.now_ns - self._lag_ns) / 1e9)
        return self._prepared if work == "decode" and self._prepared else do()

    def _next_frame(self, not_before_ns: int) -> Process:
        earliest_ns = max(self._machine.now_ns, not_before_ns + self._lag_ns)
        for source in self._frames:
            self._loop.log.frames_arrived += 1
            if (arrival_ns := round(1e9 * source.time_s) + self._lag_ns) >= earliest_ns:
                yield from self._machine.wait(arrival_ns)
                return source
        # The machine cannot know that the footage ends, so it rests as if it went on.
        yield from self._machine.wait(max(earliest_ns, round(self._machine.ledger.end_ns)))
        return None
