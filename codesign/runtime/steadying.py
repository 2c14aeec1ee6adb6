"""Detectors see a frame as it came, even where the scene sees it shifted back.

So they get sharp pixels, and results that do not depend on the frames before, which runs can
share. Their crops are moved into that frame, and what they find is moved back.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from codesign.core.boxes import areas, clip
from codesign.core.frames import Frame
from codesign.core.objects import MOTION
from codesign.core.pyramid import Crop
from codesign.platforms.jobs import Job
from codesign.runtime.requests import Done


def moved(job: Job, frame: Frame) -> Job:
    """Return a job as it is to run. Its crops keep their sizes, and so their price."""
    right, down = map(round, frame.offset)

    def move(crop: Crop) -> Crop:
        return job.regions.around((crop[0] + right, crop[1] + down, *crop[2:]), crop[2:])

    return _with_crops(job, move) if job.task != MOTION and (right or down) else job


def moved_back(done: Done, frame: Frame) -> Done:
    """Return where a job looked and what it found, within the shifted frame."""
    job, size = done.job, done.job.regions.size
    if done.boxes is None or done.scores is None or not frame.unshifted:
        return done  # motion has no scores

    def move(crop: Crop) -> Crop:
        (x, width), (y, height) = map(_span_back, crop[:2], crop[2:], size, frame.offset)
        return x, y, width, height

    boxes = clip(done.boxes - np.array([*frame.offset, 0, 0]), *size)
    in_view = areas(boxes) > 0
    return Done(_with_crops(job, move), boxes[in_view], done.scores[in_view])


def _span_back(start: int, length: int, side: int, offset: float) -> tuple[int, int]:
    """An end at the frame's edge stays there: it cuts nothing off that another crop could show."""
    first, last = (
        end if end in (0, side) else min(max(end - round(offset), 0), side)
        for end in (start, start + length)
    )
    return first, last - first


def _with_crops(job: Job, change: Callable[[Crop], Crop]) -> Job:
    crops = {crop: change(crop) for crop in {level.crop for level in job.levels}}
    if all(old == new for old, new in crops.items()):
        return job
    return replace(job, levels=tuple(each._replace(crop=crops[each.crop]) for each in job.levels))
