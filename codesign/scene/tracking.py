"""Tracking objects on the ground plane (the paper's section 2.5)."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codesign.core.boxes import Box, Boxes, Floats, areas, as_boxes, covered
from codesign.core.frames import Frame, Image
from codesign.core.matching import best_pairs
from codesign.core.objects import MOTION, could_be_one
from codesign.scene.ground import Points, Projection
from codesign.scene.kalman import Kalman
from codesign.scene.merging import Kind, Look, Observation
from codesign.scene.settings import FRAME_RATE_HZ, TrackingSettings

PATH_STEP_PX = 10
"""A path has a point at every such distance, so that it does not depend on the frame rate."""
MAX_PATH = 400
MAX_SIGHTINGS = 1500
CONFIRMING_SIGHTINGS = 3
MOVING_PX = 0.5
"""Per frame. A slower object has no heading."""
MAX_AREA_RATIO = 4
WITHIN = 0.5
"""A box lies within another if more than this share of it does."""
COLOUR_AT = np.linspace(0.25, 0.75, 5)
"""The shares of a box's sides at which its colour is taken."""
UNWATCHED_S = 30
"""A track ends after this long unseen, even if no detector has looked for it."""


class Sighting(NamedTuple):
    """A track's smoothed state on the plane. Points are complex numbers, x + iy."""

    time_s: float
    position: complex
    velocity: complex
    """In pixels per frame."""
    width_px: float
    frames: float
    """Since the sighting before."""
    box: Box
    """In the frame."""


@dataclass(eq=False)
class Track:
    id: int
    filter: Kalman
    box: Box
    """Where it was last seen in the frame."""
    colour: Floats
    seen_s: float
    missed_s: float = 0.0
    kind: Kind = MOTION
    """What the detectors most often took it for."""
    votes: Counter[Kind] = field(default_factory=Counter)
    sightings: deque[Sighting] = field(default_factory=lambda: deque(maxlen=MAX_SIGHTINGS))
    path: list[complex] = field(default_factory=list)
    abnormal: bool = False
    """Set by an anomaly term, to keep the scene from learning the track as normal."""
    doubted_s: float | None = None
    """When an anomaly term last found it anomalous, but could not yet raise an event."""

    @property
    def in_doubt(self) -> bool:
        return self.doubted_s == self.seen_s

    @property
    def confirmed(self) -> bool:
        return len(self.sightings) >= CONFIRMING_SIGHTINGS

    @property
    def width_px(self) -> float:
        """On the plane."""
        return self.sightings[-1].width_px

    @property
    def usual_width_px(self) -> float:
        return median(sighting.width_px for sighting in self.sightings)

    @property
    def has_moved(self) -> bool:
        """Whether it is more than its own width from where it began."""
        return abs(self.path[-1] - self.path[0]) > self.width_px

    @property
    def straightness(self) -> float:
        """How far it came, as a share of the distance that it covered."""
        steps = np.diff([sighting.position for sighting in self.sightings])
        return float(abs(steps.sum()) / max(np.abs(steps).sum(), 1e-9))

    def vote(self, kind: Kind) -> None:
        self.votes[kind] += 1
        if kind != MOTION and self.votes[kind] >= 2:  # one stray hit does not classify it
            self.kind = max(sorted(self.votes.keys() - {MOTION}), key=self.votes.__getitem__)

    def extend_path(self) -> None:
        position = self.filter.position
        if not self.path:
            self.path.append(position)
        while len(self.path) < MAX_PATH and abs(gap := position - self.path[-1]) >= PATH_STEP_PX:
            self.path.append(self.path[-1] + gap / abs(gap) * PATH_STEP_PX)


class _Measured(NamedTuple):
    """A frame's observations, with a row or an item for each."""

    kinds: list[Kind]
    boxes: Boxes
    positions: Points
    widths_px: Floats
    colours: Floats


class Tracker:
    def __init__(
        self, projection: Projection, settings: TrackingSettings, ids: Iterator[int] | None = None
    ) -> None:
        self.tracks: list[Track] = []
        self._projection = projection
        self._settings = settings
        self._ids = ids or count(1)
        self._time_s = 0.0

    def update(
        self, frame: Frame, observations: Sequence[Observation], looks: Sequence[Look]
    ) -> list[Track]:
        """Take in a frame's observations, and return the tracks that have ended."""
        elapsed_s, self._time_s = frame.time_s - self._time_s, frame.time_s
        for track in self.tracks:
            track.filter.predict(elapsed_s * FRAME_RATE_HZ)
        measured = self._measure(frame.bgr, observations)
        matches = self._match(measured)
        for index, track in matches.items():
            track.filter.correct(complex(measured.positions[index]))
            self._sight(track, measured, index)
        unseen = [track for track in self.tracks if track.seen_s < frame.time_s]
        for track in compress(unseen, _looked_for(unseen, looks)):
            track.missed_s += elapsed_s
        self._start_tracks(measured, set(matches))

        ended = [track for track in self.tracks if self._is_lost(track)]
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended

    def _measure(self, bgr: Image, observations: Sequence[Observation]) -> _Measured:
        boxes = as_boxes([observation.box for observation in observations])
        positions, widths_px = self._projection.feet(boxes)
        kinds = [observation.kind for observation in observations]
        return _Measured(kinds, boxes, positions, widths_px, _colours(bgr, boxes))

    def _match(self, measured: _Measured) -> dict[int, Track]:
        """Return the track that each observation continues, for those that continue one."""
        if not self.tracks or not measured.kinds:
            return {}
        distance = self._gate_distances(measured.positions)
        last_areas = areas(as_boxes([track.box for track in self.tracks]))
        growth = np.abs(np.log(areas(measured.boxes)[None] / last_areas[:, None]))
        colours = np.array([track.colour for track in self.tracks])
        recolouring = np.abs(measured.colours[None] - colours[:, None]).mean(axis=2) / 64
        kinds = [track.kind for track in self.tracks]
        rows = {kind: [could_be_one(kind, k) for k in measured.kinds] for kind in set(kinds)}
        alike = np.array([rows[kind] for kind in kinds])
        allowed = (distance <= 1) & (growth <= np.log(MAX_AREA_RATIO)) & alike
        # A track that is a few sightings old must not take the object from an established one.
        doubt = np.array([0 if track.confirmed else 0.3 for track in self.tracks])[:, None]
        benefit = np.where(
            allowed, np.maximum(2.5 - distance - growth / 2 - recolouring - doubt, 0), 0
        )
        return {column: self.tracks[row] for row, column in best_pairs(benefit)}

    def _gate_distances(self, positions: Points) -> Floats:
        """Return how far each position is from each track, where 1 is the edge of its gate."""
        settings = self._settings
        centres, velocities, seen_s, widths_px, settled = (
            np.array(column)[:, None]
            for column in zip(
                *(
                    (t.filter.position, t.filter.velocity, t.seen_s, t.width_px, t.confirmed)
                    for t in self.tracks
                ),
                strict=True,
            )
        )
        skipped, speeds = (
            np.maximum((self._time_s - seen_s) * FRAME_RATE_HZ - 1, 0),
            abs(velocities),
        )
        gates_px = settings.gate_px * (1 + np.sqrt(skipped))
        if settings.narrow_gate:
            reach_px = np.maximum(2 * widths_px + speeds * (skipped + 1), PATH_STEP_PX)
            gates_px = np.where(settled, np.minimum(gates_px, reach_px), gates_px)
        offsets = (positions - centres) * np.exp(-1j * np.angle(velocities))  # along, across
        squeeze = np.where(speeds >= MOVING_PX, settings.gate_across, 1)
        return np.hypot(offsets.real, offsets.imag / squeeze) / gates_px

    def _sight(self, track: Track, measured: _Measured, index: int) -> None:
        frames = max((self._time_s - track.seen_s) * FRAME_RATE_HZ, 1)
        state = track.filter.position, track.filter.velocity
        width_px = float(measured.widths_px[index])
        track.box = tuple(measured.boxes[index].tolist())
        track.sightings.append(Sighting(self._time_s, *state, width_px, frames, track.box))
        track.extend_path()
        track.colour = (track.colour + measured.colours[index]) / 2
        track.vote(measured.kinds[index])
        track.seen_s, track.missed_s = self._time_s, 0.0

    def _start_tracks(self, measured: _Measured, taken: set[int]) -> None:
        """Start a track on each observation that is not a part or a blur of another object."""
        share = covered(measured.boxes, measured.boxes)
        nested = (np.maximum(share, share.T) > WITHIN).tolist()
        for index, kind in enumerate(measured.kinds):
            # Motion may be the whole of which a detection is a part. A detection stands alone.
            rivals = compress(count(), nested[index])
            if any(r in taken and kind in (MOTION, measured.kinds[r]) for r in rivals):
                continue
            filter = Kalman(complex(measured.positions[index]), self._settings)
            box, colour = tuple(measured.boxes[index].tolist()), measured.colours[index]
            self.tracks.append(Track(next(self._ids), filter, box, colour, self._time_s))
            self._sight(self.tracks[-1], measured, index)
            taken.add(index)

    def _is_lost(self, track: Track) -> bool:
        patience_s = self._settings.lost_after_s * (1 if track.confirmed else 0.25)
        return track.missed_s > patience_s or self._time_s - track.seen_s > UNWATCHED_S


def _looked_for(tracks: Sequence[Track], looks: Sequence[Look]) -> NDArray[np.bool_]:
    """Return, for each track, whether a detector that could have found it covered its last box."""
    boxes = as_boxes([track.box for track in tracks])
    looked = np.zeros(len(tracks), bool)
    for look in looks:
        could_find = np.array([could_be_one(track.kind, look.kind) for track in tracks], bool)
        looked |= could_find & (covered(boxes, look.areas) > WITHIN).any(axis=1)
    return looked


def _colours(bgr: Image, boxes: Boxes) -> Floats:
    """Return the mean colour of a few pixels around the middle of each box."""
    xs = (boxes[:, :1] + boxes[:, 2:3] * COLOUR_AT).astype(int).clip(0, bgr.shape[1] - 1)
    ys = (boxes[:, 1:2] + boxes[:, 3:] * COLOUR_AT).astype(int).clip(0, bgr.shape[0] - 1)
    return bgr[ys[:, :, None], xs[:, None, :]].mean(axis=(1, 2))
