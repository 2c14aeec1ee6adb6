"""A real camera: the process that serves one frame loop from a feed, on the real machine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from codesign.core.frames import Frame
from codesign.deploy.devices import Devices
from codesign.deploy.machine import Chore, Outcome, RealMachine, Timing
from codesign.deploy.sources.feed import Feed
from codesign.deploy.sources.opening import Source, as_played
from codesign.deploy.ways import batches, cpu_watts, place_of, usable
from codesign.platforms.file import HostWork
from codesign.platforms.jobs import Job, Step
from codesign.platforms.profile import Clocks
from codesign.platforms.schedule import Process
from codesign.runtime.executor import Executor
from codesign.runtime.log import ClipLog, FrameRecord
from codesign.runtime.loop import FrameLoop, served
from codesign.runtime.requests import Done, EndFrame, NextFrame, Reply, Request, RunHost, RunJobs
from codesign.runtime.setup import Setup
from codesign.scene.watcher import Watcher


class Start(NamedTuple):
    """Where a clip is taken up after a restart."""

    time_s: float = 0.0
    frames: int = 0
    """How many arrived before."""
    before_s: float = 0.0
    """How long its camera's earlier clips were."""
    has_run_on: bool = False
    """Whether its video went on meanwhile, as a camera's does and a file's does not."""


@dataclass
class Playing:
    """A clip on its camera, and the log of it since this start."""

    camera: int
    source: Source
    start: Start
    feed: Feed
    log: ClipLog
    machine: RealMachine
    setup: Setup
    watcher: Watcher | None = None
    """None until the source has answered."""
    has_ended: bool = False
    _frames_billed: int = 0

    @property
    def name(self) -> str:
        return self.log.clip.name

    def bill_decoding(self) -> None:
        count, self._frames_billed = self.feed.arrived - self._frames_billed, self.feed.arrived
        self.machine.bill.decoded(count * self.setup.decoding_s(self.source.clip))

    def note_time(self, time_s: float) -> None:
        """Log when the clip began, and its source's silences up to a time in it."""
        self.log.joined_s = self.machine.start_ns(self.feed) / 1e9
        silences = self.source.silences
        while silences and (silence := silences[0]).start_s < time_s:
            self.log.add_outage(silence._replace(end_s=min(silence.end_s, time_s)))
            if silence.end_s > time_s:
                return
            silences.popleft()

    def settle(self) -> None:
        """Bring the log and the ledger up to the present, even if no frame comes."""
        if self.has_ended:
            return
        feed, wait_s = self.feed, self.setup.settings.anomaly.alarm_after_s
        time_s = feed.clock.now_s() if feed.clock.started else self.start.time_s
        time_s = feed.duration_s if feed.clock.stopped else time_s
        self.bill_decoding()
        self.note_time(time_s)
        self.log.frames_arrived = self._frames_billed
        frames = self.start.frames + self.log.frames_arrived
        self.log.clip = as_played(self.source.clip, frames, time_s, wait_s)
        if not feed.clock.stopped:
            self.machine.bill.advance(round(1e9 * (self.log.joined_s + time_s)))


class RealCamera:
    def __init__(
        self, playing: Playing, devices: Devices, loop: FrameLoop, timed: Callable[[Timing], object]
    ) -> None:
        self._playing, self._devices, self._loop, self._timed = playing, devices, loop, timed
        self._machine, self._feed, self._setup = playing.machine, playing.feed, playing.setup
        self._prices = loop.planner.profile
        """Of all that it can ever be asked to run."""
        self._executor = Executor(self._prices, devices.backend, self._setup.settings.motion)
        self._cpu, self._cpu_w = self._prices.file.cpu, cpu_watts(self._prices.file)
        self._changes_seen = -1
        self._frame_jobs: list[Job] = []

    def process(self, on_frame: Callable[[FrameRecord], object]) -> Process:
        return served(self._loop.requests(on_frame), self._serve)

    def _serve(self, request: Request) -> Process:
        machine, outcomes, profile = self._machine, [], None
        match request:
            case NextFrame(not_before_s):
                value = yield from machine.next_frame(self._feed, not_before_s)
                if value:
                    self._playing.note_time(value.time_s)
                else:
                    self._playing.settle()
            case RunJobs(frame, jobs, clocks):
                outcomes = yield from self._run_jobs(frame, jobs, clocks)
                value = [done for outcome in outcomes for done in outcome.value]
            case RunHost("mixture" as work, count, do, _):  # its time was in motion's own step
                value, priced_ns = do(), self._prices.host_steps(work, count)[0].duration_ns
                self._timed(Timing(work, 0.0, count, priced_ns / 1e6))
            case RunHost(work, count, do, clocks):
                outcomes = yield from self._run_host(work, count, do, clocks)
                value = outcomes[0].value
            case EndFrame(spans, alarms):
                self._frame_jobs.clear()
                self._playing.bill_decoding()
                value = machine.bill.frame(spans, alarms, machine.now_ns, self)
        if self._changes_seen != self._devices.changes:
            self._changes_seen = self._devices.changes
            profile = usable(self._setup, self._loop.planner.size, self._devices)
        now_ns = machine.now_ns - machine.start_ns(self._feed)
        return Reply(value, now_ns, [outcome.span for outcome in outcomes], profile)

    def _run_jobs(self, frame: Frame, jobs: Sequence[Job], clocks: Clocks) -> Process:
        grouped = batches(self._prices, jobs)
        outcomes = yield from self._machine.play([self._chore(frame, b) for b in grouped], clocks)
        for batch, outcome in zip(grouped, outcomes, strict=True):
            if outcome.value is None:
                outcome.value = [Done(job, None) for job in batch]
            else:
                self._report(batch, outcome.value[0].extra_modes, outcome, is_priced=True)
        return outcomes

    def _chore(self, frame: Frame, batch: tuple[Job, ...]) -> Chore:
        ways = [self._prices.ways[job.task][job.implementation] for job in batch]
        tasks = " and ".join(dict.fromkeys(job.task for job in batch))
        name, on = f"{tasks} ({batch[0].implementation})", place_of(self._prices.file, ways[0])
        kinds = frozenset(kind for way in ways for kind in way.kinds)
        do = partial(self._devices.attempt, kinds, frame, partial(self._executor.run, frame, batch))
        steps = self._prices.lower(batch, self._frame_jobs)
        self._frame_jobs += batch
        return Chore(_joined(name, on, steps), do, self._feed)

    def _run_host(
        self, work: HostWork, count: float, do: Callable[[], object], clocks: Clocks
    ) -> Process:
        steps = self._prices.host_steps(work, count)
        unpriced = Step(work, self._cpu, 1, self._cpu_w, (), is_assumed=True)
        step = _joined(work, self._cpu, steps or [unpriced])
        outcomes = yield from self._machine.play([Chore(step, do, self._feed)], clocks)
        self._report(work, count, outcomes[0], bool(steps))
        return outcomes

    def _report(
        self, work: tuple[Job, ...] | HostWork, amount: float, outcome: Outcome, is_priced: bool
    ) -> None:
        priced_ms = outcome.priced_ns / 1e6 if is_priced else None
        self._timed(Timing(work, outcome.span.duration_ns / 1e6, amount, priced_ms))


def _joined(name: str, on: str, steps: Sequence[Step]) -> Step:
    """Return one step with the time and the energy of several in a row."""
    duration_ns = max(sum(step.duration_ns for step in steps), 1)
    watts = sum(step.watts * step.duration_ns for step in steps) / duration_ns
    return Step(name, on, duration_ns, watts, (), any(step.is_assumed for step in steps))
