"""Once the camera has moved, detectors still see sharp frames, and the scene sees steady boxes."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from codesign.core.boxes import as_boxes
from codesign.core.frames import Frame, SourceFrame
from codesign.core.pyramid import Level
from codesign.detectors import hog
from codesign.detectors.interface import Regions
from codesign.platforms.jobs import Job
from codesign.runtime import loop
from codesign.runtime.options import RunOptions
from codesign.runtime.requests import Done
from codesign.runtime.run import Run
from codesign.runtime.setup import Setup
from codesign.runtime.steadying import moved, moved_back
from codesign.sim.replay import replay
from codesign.traces.clip import Clip
from codesign.traces.picture import resize

SIZE = 384, 288
SIGN = 200, 150, 30, 20


def frame_at(offset):
    came = Frame(0, 0.0, None, None)
    return replace(came, unshifted=came, offset=offset)


def job_on(*crops):
    levels = tuple(Level(crop, 64, 64) for crop in crops)
    return Job("car", "ccc", Regions(SIZE, "spots"), levels)


def test_crops_follow_the_camera_as_far_as_the_frame_goes():
    job = job_on((100, 100, 50, 40), (330, 2, 50, 40))
    assert moved(job, frame_at((9.6, -5.2))) == job_on((110, 95, 50, 40), (334, 0, 50, 40))


def test_a_look_says_where_the_detector_did_look():
    frame = frame_at((20, 0))
    job = moved(job_on((100, 0, 50, 40), (256, 100, 128, 128), (0, 0, *SIZE)), frame)
    done = moved_back(Done(job, as_boxes(), np.zeros(0)), frame)
    assert done.job == job_on((100, 0, 50, 40), (236, 100, 148, 128), (0, 0, *SIZE))


def test_what_lies_outside_the_view_is_left_out():
    found = as_boxes([(0, 50, 15, 10), (10, 50, 30, 10), (100, 50, 30, 10)])
    done = moved_back(Done(job_on(), found, np.array([3.0, 2, 1])), frame_at((20.5, 0)))
    assert done.boxes.tolist() == [[0, 50, 19.5, 10], [79.5, 50, 30, 10]]
    assert done.scores.tolist() == [2, 1]


def knocked(indices):
    """A street with a red sign, whose camera jumps after the second frame, and then creeps."""
    grey = cv2.resize(np.random.default_rng(0).integers(40, 200, (48, 64), np.uint8), SIZE)
    street = cv2.rectangle(np.dstack([grey] * 3), SIGN, (0, 0, 255), cv2.FILLED)

    def source(index):
        shift = np.array([[1, 0, 12.3 + index / 4], [0, 1, -7.5]]) if index > 1 else np.eye(2, 3)
        picture = cv2.warpAffine(street, shift, SIZE, borderMode=cv2.BORDER_REFLECT)
        return SourceFrame(index, float(index), partial(resize, picture))

    return Clip("knocked", SIZE, 1.0, 8, 8.0, lambda: map(source, indices))


def play(clip, **options):
    settings = {"frame_mpixel": SIZE[0] * SIZE[1] / 1e6}
    replay(
        Run(Setup(RunOptions.of(policy="speed", settings=settings, **options))), [clip], threads=1
    )


class Signs:
    objects, gmacs = ("car",), 0.01

    def detect(self, bgr):
        box = cv2.boundingRect(cv2.inRange(bgr, (0, 0, 200), (60, 60, 255)))
        return {"car": [(*box, 0.9)] if box[2] else []}


def test_a_thing_that_stands_keeps_its_box(monkeypatch):
    boxes, update = [], loop.Watcher.update

    def noting(watcher, frame, looks):
        boxes.append((frame.offset, next(each for each in looks if each.kind == "car").boxes[0]))
        return update(watcher, frame, looks)

    monkeypatch.setattr(loop.Watcher, "update", noting)
    play(knocked(range(8)), models={"car": Signs()})
    assert boxes[-1][0] == pytest.approx((14, -7.5), abs=0.5)
    assert np.array([box for _, box in boxes]) == pytest.approx(np.array([SIGN] * 8), abs=2)


def test_runs_that_take_other_frames_share_their_searches_of_the_whole(monkeypatch):
    play(knocked(range(8)))
    crops, scan = set(), hog.scan_together

    def noting(grey, levels, *rest):
        crops.update(level.crop for level in levels if level.width == SIZE[0])
        return scan(grey, levels, *rest)

    monkeypatch.setattr(hog, "scan_together", noting)
    play(knocked([0, 3, 7]))
    assert (0, 0, *SIZE) not in crops
    play(knocked([0, 8]))
    assert (0, 0, *SIZE) in crops
