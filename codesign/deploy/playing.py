"""Running the frame loop on sources, against the wall clock."""

import gc
import logging
import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from codesign.core.frames import Frame, Size, SourceFrame, to_grey
from codesign.deploy.camera import Playing, RealCamera, Start
from codesign.deploy.clock import Clock
from codesign.deploy.devices import Devices
from codesign.deploy.hardware import Hardware
from codesign.deploy.machine import RealMachine, Timing
from codesign.deploy.power.manager import PowerManager
from codesign.deploy.sources.feed import Feed
from codesign.deploy.sources.opening import Live, Source
from codesign.platforms.schedule import Process
from codesign.runtime.executor import Executor
from codesign.runtime.log import ClipLog, FrameRecord
from codesign.runtime.run import Run
from codesign.runtime.setup import Setup
from codesign.scene.warming import use_scene_kernels
from codesign.scene.watcher import Watcher

log = logging.getLogger(__name__)


def warm_up(setup: Setup, size: Size, devices: Devices) -> None:
    """Compile and load all that the loop will call, so that no frame waits for it."""
    planner = setup.planner(size)
    bgr = np.zeros((size[1], size[0], 3), np.uint8)
    frame = Frame(0, 0.0, bgr, to_grey(bgr))
    executor = Executor(planner.profile, devices.backend, setup.settings.motion)
    devices.warm = False
    for task, ways in planner.profile.ways.items():
        for name, way in ways.items():
            spot = planner.spots(task, name, [(0, 0, 8, 8)])
            job = spot if spot.levels else planner.whole_frame(task, name)
            devices.attempt(way.kinds, frame, partial(executor.run, frame, [job]))
    devices.warm = True
    use_scene_kernels()


def _nothing(*_: object) -> None:
    pass


class Follower:
    """Is told what a player does, and says where it starts. This one starts afresh."""

    def start(self, camera: int, source: Source) -> Start:
        return Start()

    def joined(self, playing: Playing) -> None:
        """A clip is about to play."""

    def watcher(self, playing: Playing) -> Watcher | None:
        """Its source has answered. Return a watcher for it, or None for the usual one."""
        return None

    def frame(self, playing: Playing, record: FrameRecord) -> None:
        pass

    def ended(self, playing: Playing) -> None:
        """Its log is complete."""

    def tick(self) -> None:
        """Is called often, also while no frame comes."""


@dataclass
class Player:
    """Plays sources into a run's log."""

    run: Run
    hardware: Hardware
    power: PowerManager
    stopping: Callable[[], bool] = lambda: False
    on_timing: Callable[[Timing], object] = _nothing
    on_frame: Callable[[Playing, FrameRecord], object] = _nothing
    on_clip: Callable[[ClipLog, Source, Feed], object] = _nothing
    """Is called once a clip has ended, and its log is complete."""
    follower: Follower = field(default_factory=Follower)
    errors: list[Exception] = field(default_factory=list)
    """To be raised once the results are safe. A source's ends only its own camera."""
    has_more: bool = False
    """Whether it stopped short of all that was asked of a source, or of an endless one."""
    _has_failed: bool = False
    _left_s: list[float] = field(default_factory=list)

    def play(self, cameras: Sequence[Sequence[Source]], duration_s: float | None) -> None:
        """Play the cameras at once, and the clips of each in turn."""
        starts = (self.follower.start(n, sources[0]) for n, sources in enumerate(cameras))
        self._left_s = [(duration_s or math.inf) - start.before_s for start in starts]
        gc.freeze()  # else a full collection walks the libraries' objects, for two frames' time
        try:
            # As in the simulator, each clip of a single camera has the machine from its start.
            for shift in [cameras] if cameras[1:] else [[[source]] for source in cameras[0]]:
                self._play_shift(shift)
                if self._left_s[0] <= 0 or self.errors or self.stopping():
                    break
        finally:
            gc.unfreeze()
        self.has_more |= self.stopping()

    def _play_shift(self, cameras: Sequence[Sequence[Source]]) -> None:
        firsts = [sources[0].clip for sources in cameras]
        ledger = self.run.start_shift(firsts)
        self.power.plan_for(len(firsts), self.run.setup.stream_duty(firsts))
        machine = RealMachine(ledger, self.hardware.gauge, self.power)

        def camera(number: int, playing: Playing) -> Process:
            for index, source in enumerate(cameras[number]):
                playing = self._join(machine, number, source) if index else playing
                yield from self._play_clip(playing)
                self._left_s[number] -= playing.log.clip.duration_s
                if self._left_s[number] <= 0 or playing.feed.error or self._is_over():
                    break

        processes = [camera(n, self._join(machine, n, each[0])) for n, each in enumerate(cameras)]
        try:
            machine.run(processes, self.follower.tick)
        finally:
            for process in processes:
                process.close()  # stops its feed, if the run was interrupted
        shift = self.run.shifts[-1]
        length_s = max(shift.duration_s, 0.0)
        ledger.end_ns = round(1e9 * length_s)
        machine.bill.advance(round(1e9 * length_s))
        ledger.close(length_s, sum(each.work_s for each in shift.logs))

    def _join(self, machine: RealMachine, camera: int, source: Source) -> Playing:
        start, is_live = self.follower.start(camera, source), isinstance(source, Live)

        def arrivals(clock: Clock) -> Generator[SourceFrame, None, None]:
            with closing(source.arrivals(clock)) as frames:
                for count, frame in enumerate(self.run.ending(frames)):
                    if is_live:
                        yield replace(frame, index=start.frames + frame.index)
                    elif count >= start.frames or clock.stopped:
                        yield frame

        # A limit counts in a file from its beginning, and on live video from each start.
        limit_s = self._left_s[camera] + start.time_s * is_live
        length_s = source.clip.duration_s or math.inf
        feed = Feed(arrivals, limit_s, self._is_over, machine.changed, length_s)
        feed.clock, feed.latest_s = Clock(start.time_s), start.time_s
        if start.has_run_on:
            feed.clock.now_ns()  # starts it
        else:
            source.signal.played = start.frames
        log = self.run.add_clip(source.clip, camera)
        playing = Playing(camera, source, start, feed, log, machine, self.run.setup)
        self.follower.joined(playing)
        return playing

    def _play_clip(self, playing: Playing) -> Process:
        source, feed = playing.source, playing.feed
        camera = None if source.is_awaited else self._camera(playing)
        with feed:
            try:
                yield from self._watch(playing, camera)
            except Exception as error:  # such as a user's policy's
                self.errors.append(error)
                self._has_failed = True
        playing.settle()
        playing.has_ended = True
        if feed.error:
            self.errors.append(feed.error)
            if playing.machine.ledger.cameras > 1:
                log.warning("%s has failed, and the other sources go on.", playing.name)
        is_cut = feed.duration_s - playing.start.time_s >= self._left_s[playing.camera] - 1e-6
        self.has_more |= isinstance(source, Live) and bool(is_cut or self.errors)
        self.follower.ended(playing)
        self.on_clip(playing.log, source, feed)

    def _watch(self, playing: Playing, camera: RealCamera | None) -> Process:
        def on_frame(record: FrameRecord) -> None:
            self.follower.frame(playing, record)
            self.on_frame(playing, record)

        if not camera and (yield from playing.machine.next_frame(playing.feed, 0)):
            camera = self._camera(playing)
        if camera:
            yield from camera.process(on_frame)

    def _camera(self, playing: Playing) -> RealCamera:
        playing.log.clip = playing.source.clip
        playing.note_time(playing.start.time_s)
        loop = self.run.loop(playing.log, playing.camera, self.follower.watcher(playing))
        playing.watcher = loop.watcher
        return RealCamera(playing, self.hardware.devices, loop, self.on_timing)

    def _is_over(self) -> bool:
        return self._has_failed or self.stopping()
