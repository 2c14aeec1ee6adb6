"""The work that a restless picture adds, which the profiled footage may show always or never.

Each is a share of the time without it, since work that is timed alone is quicker than in a run.
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np

from codesign.core.frames import Frame, to_grey
from codesign.motion.detector import MAX_RATE
from codesign.motion.mog2 import CpuSegmenter
from codesign.scene.registration import Registration
from codesign.scene.shifting import image_shifted_back

FRAMES = 16
LEAST_MODES = 0.1
"""A picture that shaking leaves with fewer extra modes is too plain to tell their price."""


def mode_share(frame: Frame) -> float:
    """Return what each extra mode adds to motion, from a still picture and a shaking one."""
    rng, still, shaking = np.random.default_rng(0), CpuSegmenter(), CpuSegmenter()
    rows = []
    for number in range(FRAMES):
        rate = min(1 / (2 * number), MAX_RATE) if number else 1.0
        shaken = np.roll(frame.bgr, rng.integers(-4, 5, 2), axis=(0, 1))
        still_s = _seconds(partial(still.mask, frame.bgr, rate))
        rows.append((still_s, _seconds(partial(shaking.mask, shaken, rate)), shaking.extra_modes))
    still_s, shaking_s, modes = np.median(rows[FRAMES // 2 :], axis=0).tolist()
    return max(shaking_s / still_s - 1, 0.0) / modes if modes > LEAST_MODES else 0.0


def shift_share(frame: Frame) -> float:
    """Return what shifting a frame back adds to registration, once its camera has moved."""

    def shift() -> None:
        to_grey(image_shifted_back(frame.bgr, np.array([1.5, 0.5]), frame.bgr))

    register = partial(Registration().after(frame).after, frame)
    return median(_seconds(shift) / _seconds(register) for _ in range(FRAMES))


def _seconds(work: Callable[[], object]) -> float:
    """Return the thread's own time: a neighbour interrupts the longer of two works more often."""
    wall_s, own_s = time.perf_counter(), time.thread_time()
    work()
    wall_s, own_s = time.perf_counter() - wall_s, time.thread_time() - own_s
    return own_s if 0 < own_s < wall_s else wall_s  # some kernels count it in coarse ticks
