"""The frame loop (the paper's Figure 2). It yields requests, and cannot tell what serves them."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from codesign.core.boxes import as_boxes
from codesign.core.frames import SourceFrame, working_frame
from codesign.core.objects import MOTION
from codesign.mapper.planner import Planner
from codesign.mapper.policies import Policy, View
from codesign.platforms.file import HostWork
from codesign.platforms.jobs import Job
from codesign.platforms.schedule import Process
from codesign.runtime.log import ClipLog, FrameRecord, TrackRecord
from codesign.runtime.requests import (
    Done,
    EndFrame,
    NextFrame,
    Reply,
    Request,
    RunHost,
    RunJobs,
    Span,
)
from codesign.runtime.settings import Settings
from codesign.runtime.steadying import moved, moved_back
from codesign.scene.merging import Look
from codesign.scene.watcher import Watcher

Requests = Generator[Request, Reply, Any]


def served(requests: Requests, serve: Callable[[Request], Process]) -> Process:
    """Return the process that answers a loop's requests, to the last."""
    request: Request | None = next(requests)
    while request:
        reply, request = (yield from serve(request)), None
        with suppress(StopIteration):
            request = requests.send(reply)


class FrameLoop:
    """Processes one camera's clip into its log."""

    def __init__(
        self,
        policy: Policy,
        planner: Planner,
        settings: Settings,
        watcher: Watcher,
        log: ClipLog,
    ) -> None:
        self.log, self.planner, self.watcher = log, planner, watcher
        self._policy, self._settings = policy, settings
        self._now_ns = 0
        self._energy_j = self._work_s = 0.0
        """Of the frames that are done."""
        self._spans: list[Span] = []
        self._is_shifted = False

    def requests(self, on_frame: Callable[[FrameRecord], object] = lambda _: None) -> Requests:
        """Run to the end of the clip. `on_frame` is given each record once it is logged."""
        while source := (yield from self._ask(NextFrame(self._policy.wake_s(self._view())))):
            record = yield from self._process(source)
            self.log.add(record)
            on_frame(record)
        if self.watcher.is_out and self.log.outages:
            last = self.log.outages[-1]
            self.log.add_outage(last._replace(end_s=max(last.end_s, self.log.clip.duration_s)))
        self.watcher.close()

    def _process(self, source: SourceFrame) -> Requests:
        watcher, policy = self.watcher, self._policy
        clocks = policy.clocks(self._view())

        def host(work: HostWork, count: float, do: Callable[..., Any], *arguments: Any) -> Requests:
            return self._ask(RunHost(work, count, partial(do, *arguments), clocks))

        def run(jobs: Sequence[Job]) -> Requests:
            to_run = [moved(job, frame) for job in jobs if job.levels]
            done = yield from self._ask(RunJobs(frame, to_run, clocks))
            return [moved_back(each, frame) for each in done]

        arrived = yield from host("decode", 1, working_frame, source, self.planner.size)
        # Once the camera has moved, each frame is also shifted back, which costs more.
        frame = yield from host("register", int(self._is_shifted), watcher.register, arrived)
        self._is_shifted = frame is not arrived
        surveyed = yield from run(policy.survey(self._view()))
        if "mixture" in self.planner.profile.file.host:
            yield from host("mixture", self._extra_modes(surveyed), lambda: None)
        motion = [done.boxes for done in surveyed if done.job.task == MOTION]
        moving = next((boxes for boxes in motion if boxes is not None), as_boxes())
        focused = yield from run(policy.focus(self._view(), moving))
        looks = _looks(surveyed + focused)
        events = yield from host("track", len(watcher.tracks), watcher.update, frame, looks)
        self.log.events += events
        for outage in watcher.outages:
            self.log.add_outage(outage)

        spans = yield from self._ask(EndFrame(self._spans, len(events)))
        record = FrameRecord(
            number=frame.index,
            time_s=frame.time_s,
            work_s=_busy_s(spans),
            energy_j=_energy_j(spans),
            mapping={done.job.task: done.job.implementation for done in surveyed + focused},
            region_pixels=_pixels_by_task(focused),
            motion_voided=any(boxes is None for boxes in motion),
            anomaly=round(watcher.anomaly, 2),
            tracks=_tracks_seen(watcher),
            spans=spans,
            stops=watcher.stops,
            zones_at=watcher.zones_at,
        )
        self._spans = []
        self._energy_j += record.energy_j
        self._work_s += record.work_s
        return record

    def _extra_modes(self, jobs: Sequence[Done]) -> float:
        """A restless picture takes the CPU longer, which is known only once motion has run."""
        ways = self.planner.profile.ways.get(MOTION, {})
        on_cpu = {name for name, way in ways.items() if way.kinds == {"cpu"}}
        return sum(done.extra_modes for done in jobs if done.job.implementation in on_cpu)

    def _ask(self, request: Request) -> Requests:
        reply = yield request
        self._now_ns = reply.now_ns
        self._spans += reply.spans
        if reply.profile:
            self.planner = replace(self.planner, profile=reply.profile)
        return reply.value

    def _view(self) -> View:
        return View(
            time_s=self._now_ns / 1e9,
            anomaly=self.watcher.anomaly,
            tracks=self.watcher.tracks,
            requests=self.watcher.requests,
            energy_j=self._energy_j + _energy_j(self._spans),
            work_s=self._work_s + _busy_s(self._spans),
            planner=self.planner,
            settings=self._settings.mapper,
            watch=frozenset(self._settings.anomaly.terms),
            alarm_after_s=self.watcher.shortest_limit_s,
        )


def _tracks_seen(watcher: Watcher) -> list[TrackRecord]:
    seen = watcher.seen_tracks
    boxes = watcher.source_boxes([track.box for track in seen])
    return [TrackRecord(track.id, track.kind, box) for track, box in zip(seen, boxes, strict=True)]


def _pixels_by_task(jobs: Sequence[Done]) -> dict[str, int]:
    pixels: Counter[str] = Counter()
    for done in jobs:
        pixels[done.job.task] += done.job.pixels
    return pixels


def _energy_j(spans: Sequence[Span]) -> float:
    return sum(span.watts * span.duration_ns for span in spans) / 1e9


def _busy_s(spans: Sequence[Span]) -> float:
    """Return the time during which at least one step ran."""
    busy_ns = until_ns = 0
    for start_ns, end_ns in sorted((s.start_ns, s.start_ns + s.duration_ns) for s in spans):
        busy_ns += max(end_ns - max(start_ns, until_ns), 0)
        until_ns = max(until_ns, end_ns)
    return busy_ns / 1e9


def _looks(jobs: Sequence[Done]) -> list[Look]:
    return [
        Look(job.task, as_boxes(list({level.crop: 0 for level in job.levels})), boxes, scores)
        for job, boxes, scores, _ in jobs
        if boxes is not None
    ]
