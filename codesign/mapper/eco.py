"""The `eco` policy: it chooses when and where to look, on which processor, and at what clock."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from codesign.core.boxes import Boxes, areas, as_boxes, intersections
from codesign.core.objects import CONFIRM, MOTION, object_class
from codesign.mapper.policies import Policy, View
from codesign.platforms.jobs import Job
from codesign.platforms.profile import Clocks
from codesign.platforms.rest import Rest
from codesign.scene.tracking import Track


class Eco(Policy):
    """Takes as few frames as what is watched allows, and detects only to settle something.

    Frames fall on multiples of `period_s`, so the cameras of one machine wake together. Its
    constants are `view.settings.eco`.
    """

    def __init__(self) -> None:
        self._motion = ""
        self._frame_s = self._moved_s = -math.inf
        self._period_s = 0.0
        self._has_newcomer = False
        self._burst_frames = 0.0
        """Bursts for newcomers draw on these, so that noise cannot keep one going."""
        self._tries: Counter[Track] = Counter()
        self._doubts: Counter[Track] = Counter()
        self._work_s = 0.0
        """How long the last frame took, with its waits for other cameras."""

    def period_s(self, view: View) -> float:
        """Return the time between frames, for now."""
        eco = view.settings.eco
        standing_s = min(eco.longest_rest_s, view.alarm_after_s / eco.looks_per_alarm)
        if not self.follows_traffic(view):
            return standing_s
        if doubted := [track for track in view.tracks if self._is_in_doubt(track, view)]:
            self._doubts.update(doubted)
            return eco.burst_s
        if self._has_newcomer and self._burst_frames >= 1:
            self._burst_frames -= 1
            return eco.burst_s
        is_busy = view.time_s - self._moved_s < eco.still_after_s
        return min(eco.follow_s if is_busy else eco.quiet_s, standing_s)

    def follows_traffic(self, view: View) -> bool:
        """Return whether an event that is watched needs tracks. A parked vehicle does not."""
        return bool(view.watch - {"parked"})

    def wake_s(self, view: View) -> float:
        for counts in (self._tries, self._doubts):
            for ended in counts.keys() - view.tracks:
                del counts[ended]
        self._work_s = view.time_s - self._frame_s if self._frame_s >= 0 else 0.0
        self._period_s = period_s = self.period_s(view)
        if self._frame_s < 0:
            return 0.0
        # A frame that came a little before a multiple stands for it.
        next_s = (math.floor(self._frame_s / period_s - view.phase + 0.25) + 1) * period_s
        next_s += view.phase * period_s
        # A close look can wait for that frame. An alarm can if it is near, which spares a wake.
        eco, alarms = view.settings.eco, (each.due_s for each in view.requests if not each.task)
        due_s = max(min(alarms, default=math.inf), self._frame_s + eco.follow_s)
        return due_s if due_s + eco.patience * period_s < next_s else next_s

    def clocks(self, view: View) -> Clocks:
        """A slow clock draws less, but keeps the machine awake for longer."""
        file, clocks = view.profile.file, {}
        for name, processor in file.processors.items():
            if (clock := processor.clock) and (prices := [p for p in file.prices if p.on == name]):
                work_w, awake_w = fmean(price.watts or 0.0 for price in prices), self.awake_w(view)
                costs = {
                    mhz: slowing * (share * work_w + awake_w)
                    for mhz in reversed(clock.clocks_mhz)
                    for slowing, share in [clock.factors(mhz)]
                    # No frame may be lost for it, even after one that ran at the highest clock.
                    if slowing == 1 or slowing * self._work_s < self._period_s / 2
                }
                clocks[name] = min(costs, key=costs.__getitem__, default=clock.clocks_mhz[-1])
        return clocks

    def awake_w(self, view: View) -> float:
        """Return what a longer frame costs beyond its own watts: the sleep that it displaces."""
        return sum(nap.saving_w for nap in Rest(view.profile.file).plan(self._period_s))

    def survey(self, view: View) -> Sequence[Job]:
        eco = view.settings.eco
        earned = min(view.time_s - self._frame_s, eco.burst_frames * eco.burst_refill_s)
        self._burst_frames = min(self._burst_frames + earned / eco.burst_refill_s, eco.burst_frames)
        self._frame_s = view.time_s
        if not self.follows_traffic(view):
            return []
        if MOTION not in view.profile.ways:
            whole = (view.planner.whole_frame(task, "") for task in _objects(view))
            return [self._frugal(view, job) for job in whole]
        # Motion stays on one processor while it can, because its background lives there.
        motion = view.planner.small_motion(self._motion, eco.motion_shrink)
        if self._motion not in view.profile.choices(MOTION):
            motion = self._frugal(view, motion)
            self._motion = motion.implementation
        return [motion]

    def focus(self, view: View, moving: Boxes) -> Sequence[Job]:
        if len(moving):
            self._moved_s = view.time_s
        shared = intersections(as_boxes([track.box for track in view.tracks]), moving)
        large = areas(moving) >= view.settings.eco.least_area_px
        self._has_newcomer = bool((large & ~shared.any(axis=0)).any())

        wanted: dict[str, set[int]] = {task: set() for task in _objects(view)}
        for track, row in zip(view.tracks, shared, strict=True):
            if row.any() and large[box := int(row.argmax())]:
                for task in self._detectors_for(track, moving[box], view):
                    wanted[task].add(box)
        looks = [(task, moving[sorted(chosen)]) for task, chosen in wanted.items()]
        looks += [(task, view.due(task)) for task in (*wanted, CONFIRM)]
        spots = (view.planner.spots(task, "", boxes) for task, boxes in looks if len(boxes))
        return [self._frugal(view, job) for job in spots]

    def _frugal(self, view: View, job: Job) -> Job:
        return view.profile.frugal(job, self.awake_w(view))

    def _is_in_doubt(self, track: Track, view: View) -> bool:
        return track.in_doubt and self._doubts[track] < view.settings.eco.doubt_frames

    def _detectors_for(self, track: Track, box: Boxes, view: View) -> list[str]:
        if track.kind != MOTION:
            # Motion alone would lose it as soon as its box joined a neighbour's.
            return [task for task in _objects(view) if task == track.kind and track.has_moved]
        if self._tries[track] >= view.settings.eco.tries and not self._is_in_doubt(track, view):
            return []
        self._tries[track] += 1
        # A class with an aspect of its own stands upright.
        return [task for task in _objects(view) if box[3] > box[2] or not object_class(task).aspect]


def _objects(view: View) -> list[str]:
    return [task for task in view.profile.ways if task not in (MOTION, CONFIRM)]
