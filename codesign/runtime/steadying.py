"""Detectors see a frame as it came, even where the scene sees it shifted back.

So they get sharp pixels, and results that do not depend on the frames before, which runs can
share. Their crops are moved into that frame, and what they find is moved back.
"""

from dataclasses import replace

import numpy as np

from codesign.core.boxes import areas, clip
from codesign.core.frames import Frame
from codesign.core.objects import MOTION
from codesign.platforms.jobs import Job
from codesign.runtime.requests import Done


def moved(job: Job, frame: Frame) -> Job:
    """Return a job as it is to run. Its crops keep their sizes, and so their price."""
    right, down = map(round, frame.offset)
    if job.task == MOTION or job.regions.purpose == "whole" or not (right or down):
        return job
    crops = {}
    for crop in {level.crop for level in job.levels}:
        x, y, width, height = crop
        crops[crop] = job.regions.around((x + right, y + down, width, height), (width, height))
    return replace(job, levels=tuple(each._replace(crop=crops[each.crop]) for each in job.levels))


def moved_back(done: Done, job: Job, frame: Frame) -> Done:
    """Return a result as that of the job that was asked for, without what lies outside the view."""
    if job.task == MOTION or done.boxes is None or done.scores is None or not frame.unshifted:
        return done._replace(job=job)
    boxes = clip(done.boxes - np.array([*frame.offset, 0, 0]), *job.regions.size)
    in_view = areas(boxes) > 0
    return Done(job, boxes[in_view], done.scores[in_view])
