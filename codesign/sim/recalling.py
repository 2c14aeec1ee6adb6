"""Taking the results of jobs from the memo, where some run has computed them before.

Each run is still charged for all of its jobs. A detector's result depends on the pixels and the
work alone. Motion depends on every frame before as well, so its keys form a chain.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import xxhash

from codesign.core.boxes import as_boxes
from codesign.core.frames import Frame
from codesign.core.jit import LANES
from codesign.core.memo import Memo, digest, software
from codesign.motion.detector import MotionSettings
from codesign.platforms.jobs import Job
from codesign.runtime.requests import Done
from codesign.sim.eager import EagerExecutor


class PartedWaysError(Exception):
    """A run that was following earlier runs has taken a frame that none of them took."""


@dataclass
class Recall:
    """What the cameras of one run share."""

    memo: Memo
    follows: bool = False
    """Whether motion is recalled too. No background is learned meanwhile, so a run that leaves
    the known chains has to start again: it raises PartedWaysError."""


class Recalling:
    """Stands in for one clip's executor."""

    def __init__(self, executor: EagerExecutor, motion: MotionSettings, recall: Recall) -> None:
        self._executor, self._recall = executor, recall
        # Floats round differently with other vector instructions.
        self._computer = digest(software(), LANES, cv2.getCPUFeaturesLine())
        self._chain = digest(motion)
        self._backgrounds: dict[str, int] = {}
        self._has_followed = False
        self._frame: Frame | None = None
        self._shown: dict[bool, bytes] = {}
        """The digests of its pixels, as they came and shifted."""

    def begin(self, frame: Frame) -> None:
        self._executor.begin(frame)

    def run(self, frame: Frame, jobs: Sequence[Job]) -> list[Done]:
        if frame is not self._frame:
            self._frame, self._shown = frame, {}
        keys = [self._key(frame, job) for job in jobs]
        values = list(map(self._recalled, jobs, keys))
        missing = [index for index, value in enumerate(values) if not value]
        computed = self._executor.run(frame, [jobs[index] for index in missing])
        for index, done in zip(missing, computed, strict=True):
            values[index] = _encoded(done)
            if key := keys[index]:
                self._recall.memo.put(key, values[index])
        return list(map(_decoded, jobs, values))

    def _key(self, frame: Frame, job: Job) -> bytes | None:
        """Return None for a user's class, since nothing can vouch for what it depends on."""
        way = self._executor.way(job)
        seen = frame.as_it_came if way.detector else frame
        if not (shown := self._shown.get(seen is frame)):
            pixels = xxhash.xxh3_128_digest(seen.bgr.data)
            shown = self._shown[seen is frame] = digest(self._computer, seen.bgr.shape, pixels)
        if way.detector is None:
            # Platforms name their implementations as they like, and all are simulated alike.
            background = self._backgrounds.setdefault(job.implementation, len(self._backgrounds))
            self._chain = digest(self._chain, shown, frame.time_s, job.levels, background)
            return self._chain
        if not (model := way.detector.digest):
            return None
        levels = list(map(tuple, job.levels))  # quicker to spell out
        return digest(shown, model, way.detector.manner(way.search), way.search.object, levels)

    def _recalled(self, job: Job, key: bytes | None) -> bytes:
        recall, is_motion = self._recall, self._executor.way(job).detector is None
        value = recall.memo.get(key) if key and (recall.follows or not is_motion) else None
        if is_motion:
            if self._has_followed and not value:
                raise PartedWaysError
            self._has_followed = recall.follows = bool(value)
        return value or b""


def _encoded(done: Done) -> bytes:
    boxes = as_boxes() if done.boxes is None else done.boxes
    head = done.extra_modes, done.boxes is not None, done.scores is not None, len(boxes)
    return np.concatenate([head, boxes, () if done.scores is None else done.scores], None).tobytes()


def _decoded(job: Job, value: bytes) -> Done:
    numbers = np.frombuffer(value).copy()
    extra_modes, has_boxes, has_scores, count = numbers[:4].tolist()
    boxes, scores = numbers[4 : 4 + 4 * int(count)], numbers[4 + 4 * int(count) :]
    return Done(
        job, as_boxes(boxes) if has_boxes else None, scores if has_scores else None, extra_modes
    )
