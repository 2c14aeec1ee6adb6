"""Which alarms were true, and where each missed event was lost."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codesign.core.boxes import Box, as_boxes, ious
from codesign.results.joined import score_logs
from codesign.results.scoring import scored_kinds
from codesign.runtime.log import ClipLog, FrameRecord
from codesign.runtime.run import Run
from codesign.runtime.settings import Settings
from codesign.scene.parked import Standing
from codesign.traces.camera import Camera
from codesign.traces.clip import Clip, TrueEvent

NEAR_IOU, FITTING_IOU = 0.1, 0.3
"""A box that overlaps the true one by the first is taken to be of the same thing."""


class Miss(NamedTuple):
    clip: Clip
    true: TrueEvent
    due_s: float
    lost: str
    """The stage at which it was lost."""
    why: str


class Verdicts(NamedTuple):
    alarms: list[str]
    """For each of the run's events, in order. Empty where no truth speaks of it."""
    misses: list[Miss]


def verdicts(run: Run) -> Verdicts:
    settings, found = run.setup.settings, Verdicts([], [])
    kinds = scored_kinds([log.clip for log in run.logs], run.setup.watched)
    for log, by_kind in zip(run.logs, score_logs(run.logs, kinds, settings), strict=True):
        tallies = by_kind.values()
        said = {id(event): "true" for tally in tallies for event in tally.true_alarms}
        said |= {id(event): "false" for tally in tallies for event in tally.false_alarms}
        for event in log.events:
            neither = "not due" if event.kind in kinds else "not scored"
            found.alarms.append(said.get(id(event), "" if log.clip.truth is None else neither))
        cases = [_Case(log, *miss, settings) for tally in tallies for miss in tally.misses]
        found.misses.extend(_explained(log, sorted(cases, key=lambda case: case.true.start_s)))
    return found


def _explained(log: ClipLog, cases: Sequence["_Case"]) -> Iterator[Miss]:
    """Show each frame to the cases that were open at its time."""
    waiting, opened = deque(cases), []
    for frame in log.frames() if cases else ():
        while waiting and waiting[0].true.start_s <= frame.time_s:
            opened.append(waiting.popleft())
        opened = [case for case in opened if frame.time_s <= case.last_s]
        for case in opened:
            case.see(frame)
    return (Miss(log.clip, case.true, case.due_s, *case.loss()) for case in cases)


class _Case:
    """What a run saw of a true event, from its start until its alarm would have been too late."""

    def __init__(self, log: ClipLog, true: TrueEvent, wait_s: float, settings: Settings) -> None:
        self.true, self.due_s = true, max(true.start_s + wait_s, -log.starts_s)
        self._shows_s = max(true.start_s, -log.starts_s)
        """When it first shows, which may be in a clip that this one continues."""
        self._log, self._wait_s, self._late_s = log, wait_s, settings.scoring.late_s
        self._has_stops = true.kind == "parked" and "parked" in settings.anomaly.terms
        latest_s = self._shows_s + wait_s + self._late_s
        self.last_s = min(true.end_s, latest_s) if true.kind == "parked" else true.end_s
        self._frames, self._looked_s, self._was_tracked = 0, 0.0, False
        self._stop: Standing | None = None
        """The last that was known to be a vehicle, or else the last."""

    def see(self, frame: FrameRecord) -> None:
        if any(start_s <= frame.time_s < end_s for start_s, end_s, _ in self._log.outages):
            return
        self._frames, self._looked_s = self._frames + 1, frame.time_s
        self._was_tracked |= any(self._is_near(track.box) for track in frame.tracks)
        stops = [s for s in frame.stops if self._is_it(s.box, frame.time_s - s.stood_s)]
        # A whole zone may be under suspicion, so what is not known to be a vehicle must fit better.
        stops = [s for s in stops if s.confirmed or self._is_near(s.box, FITTING_IOU)]
        if stops:
            best = max(stops, key=lambda stop: (stop.confirmed, stop.stood_s))
            if best.confirmed or not (self._stop and self._stop.confirmed):
                self._stop = best

    def loss(self) -> tuple[str, str]:
        """Return the first stage that failed, and what happened there."""
        true, stop, camera = self.true, self._stop, self._log.clip.camera or Camera()
        if true.box and camera.excludes(true.box):
            return "allowed there", "It is under a mask."
        if self._has_stops and true.box and camera.zones and not camera.zone_at(true.box, 0)[0]:
            return "allowed there", "It is in no zone."
        if stop and stop.confirmed and (stop.limit_s or 0) > self._wait_s:
            lost = "allowed there" if camera.zones else "judged a queue"
            return lost, f"It was allowed {stop.limit_s:,.0f} s."
        if alarmed := self._other_alarm():
            return alarmed
        if not self._log.is_whole:
            return "not known", "The run no longer has all of its frames."
        if self._frames < (2 if self._has_stops else 1):
            return (
                "not looked at",
                f"{'Only one' if self._frames else 'No'} frame of it was watched.",
            )
        if self._has_stops:
            return self._stop_loss()
        if not self._was_tracked:
            return "not found", "Nothing was tracked there."
        return "judged usual", "No track there was unusual for long enough."

    def _stop_loss(self) -> tuple[str, str]:
        stop = self._stop
        if stop is None and self._looked_s < self.due_s - self._wait_s / 2:
            return "not looked at", "No frame was watched in the later half of its time."
        if stop is None:
            return "not found", "Nothing was seen to stand there."
        if stop.limit_s and self._looked_s < self.due_s:
            return "not looked at", "No frame was watched when its alarm was due."
        if not stop.confirmed:
            return "not confirmed", "Something stood there, but was not seen to be a vehicle."
        if stop.limit_s is None:
            return "allowed there", "It was not seen to arrive, or to be in a zone."
        return "timed short", f"It was seen to stand for {stop.stood_s:,.0f} of {stop.limit_s:g} s."

    def _other_alarm(self) -> tuple[str, str] | None:
        """Return what was wrong with an alarm that was raised for it, if one was."""
        for event in self._log.events:
            is_then = self.true.start_s <= event.alarm_s <= self.true.end_s
            if event.kind == self.true.kind and is_then and self._is_it(event.box, event.start_s):
                if event.alarm_s > self.last_s:
                    return "alarmed late", f"By {event.alarm_s - self.due_s:,.0f} s."
                if event.alarm_s < self.due_s - self._late_s:
                    return "alarmed early", f"By {self.due_s - event.alarm_s:,.0f} s."
                return (
                    "boxed wrongly",
                    "An alarm came in time, but its box did not fit, or was another's.",
                )
        return None

    def _is_near(self, box: Box, least_iou: float = NEAR_IOU) -> bool:
        true = self.true.box
        return true is None or ious(as_boxes(box), as_boxes(true)).item() >= least_iou

    def _is_it(self, box: Box, start_s: float) -> bool:
        """Without a true box, only its start tells a thing from others."""
        if self.true.box:
            return self._is_near(box)
        return abs(start_s - self._shows_s) <= self._late_s
