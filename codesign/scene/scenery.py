"""What a camera's view looks like, and finding it in a picture, in any light and behind traffic."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from codesign.core.boxes import Floats
from codesign.core.frames import Image
from codesign.scene.shifting import shifted_back
from codesign.scene.texture import RIM_PX, dot, texture

Relief = NDArray[np.float32]
"""A picture's local contrast, from -1 to 1, which a change of light leaves much the same."""

THUMBNAIL = (256, 192)
"""A quick size for the Fourier transform. Shifts are in its pixels."""
TILE_PX = 32
ROWS = slice(TILE_PX, THUMBNAIL[1] - TILE_PX // 2)
"""Captions are above and below. They stay when the view moves, and many cameras share them."""
SHAPE = ROWS.stop - ROWS.start, THUMBNAIL[0]
NOISE_LEVELS = 3
"""Grey levels that differ by less than this show nothing."""
PLAIN_SHARE = 0.6
FAINT = 0.03
"""Contrast counts for little more above this, so that headlights do not outvote the scenery."""
WHITENING = 0.6
STAYED, SURE = 7, 20
"""Heights of the correlation, in standard deviations. Unrelated pictures reach about 6."""
LEAD = 5.5
"""Of a new shift over any other. Seen from elsewhere, each part of a street has its own shift."""
STEADY_PX = 0.12
"""A smaller shift is none."""
MEMORY_S = 60
MAX_APPEARANCES = 6


class Picture:
    """The little of a frame that says which view it shows."""

    def __init__(self, grey: Image) -> None:
        half = cv2.resize(grey, None, fx=1 / 2, fy=1 / 2, interpolation=cv2.INTER_AREA)
        self.thumbnail: Image = np.asarray(cv2.resize(half, THUMBNAIL))

    @cached_property
    def is_blank(self) -> bool:
        return bool(cv2.meanStdDev(self.thumbnail[ROWS])[1].item() < NOISE_LEVELS)

    @cached_property
    def is_plain(self) -> bool:
        """Whether most of it is one flat tone, as a card is."""
        spread = cv2.morphologyEx(self.thumbnail, cv2.MORPH_GRADIENT, np.empty(0))
        return self.is_blank or int(np.count_nonzero(spread <= 1)) > PLAIN_SHARE * spread.size

    @cached_property
    def relief(self) -> Relief:
        contrast = texture(self.thumbnail)[ROWS]
        return np.asarray(contrast / (np.abs(contrast) + FAINT), np.float32)


@dataclass(frozen=True, eq=False)
class Scenery:
    """It is never changed in place, so runs can share it."""

    appearances: tuple[Relief, ...] = ()
    """The latest, and then those that it has had in other light."""
    pictures: int = 0
    """How many went into the latest."""

    def find(self, picture: Picture, expected: Floats | None = None) -> Floats | None:
        """Return how far a picture is shifted from this view, or None if it shows another."""
        shifts = (_find(picture.relief, known, expected) for known in self.appearances)
        return next((shift for shift in shifts if shift is not None), None)

    def learned(self, picture: Picture, shift: Floats, elapsed_s: float) -> Self:
        if not self.appearances:
            return replace(self, appearances=(picture.relief,) * 2, pictures=1)
        latest, *kept = self.appearances
        seen = shifted_back(picture.relief, shift, latest) if shift.any() else picture.relief
        rate = max(elapsed_s / (MEMORY_S + 2 * elapsed_s), 1 / (self.pictures + 2))
        latest = np.asarray(cv2.addWeighted(latest, 1 - rate, seen, rate, 0))
        if all(dot(latest, old) < cv2.norm(latest) * cv2.norm(old) / 2 for old in kept):
            kept = [latest, *kept]
        appearances = (latest, *kept)[:MAX_APPEARANCES]
        return replace(self, appearances=appearances, pictures=self.pictures + 1)

    def also(self, picture: Picture) -> Self:
        """Return it with a picture that is said to show this view, however unlike it looks."""
        appearances = (picture.relief, picture.relief, *self.appearances[1:])
        return replace(self, appearances=appearances[:MAX_APPEARANCES], pictures=1)


def _find(seen: Relief, known: Relief, expected: Floats | None) -> Floats | None:
    heights = _correlation(seen, known)
    shift = _peak(heights)
    height = 0.0 if expected is None else _height_at(heights, expected)
    if expected is not None and height >= STAYED:
        is_moved = np.abs(shift - expected).max() > STEADY_PX and _fits_better(
            seen, known, shift, expected
        )
        shift = shift if is_moved else expected
    else:
        # With less than half of the view left, it is better to watch all of the new one.
        if _lead(heights) < LEAD or np.prod(1 - np.abs(shift) / THUMBNAIL) < 0.5:
            return None
        # The transform wraps round, so the peak may stand for a longer shift the other way.
        back = shifted_back(seen, shift, np.zeros_like(seen))
        if (height := _height_at(_correlation(back, known), np.zeros(2))) < STAYED:
            return None
    # A street is much like its mirror image, but more like itself.
    if height < SURE and _correlation(seen[:, ::-1], known).max() > 2 * heights.max():
        return None
    return shift * (np.abs(shift).max() > STEADY_PX)


def _correlation(seen: Relief, known: Relief) -> Relief:
    """Return how well two pictures agree at each shift, in standard deviations."""
    margins = 0, THUMBNAIL[1] - SHAPE[0], 0, 0, cv2.BORDER_CONSTANT
    a, b = (
        cv2.dft(cv2.copyMakeBorder(each, *margins), nonzeroRows=SHAPE[0]) for each in (seen, known)
    )
    cross = cv2.mulSpectrums(a, b, 0, conjB=True)
    # Fine detail counts for more, since any two streets share their broad lines.
    power = cv2.mulSpectrums(cross, cross, 0, conjB=True)
    power[:, 2:-1:2], power[2:-1:2, [0, -1]] = power[:, 1:-2:2], power[1:-2:2, [0, -1]]  # packed
    weights = cv2.exp(cv2.log(power + 1e-6) * (-WHITENING / 2))
    heights = cv2.idft(cross * weights, flags=cv2.DFT_REAL_OUTPUT)
    return np.asarray(heights / (cv2.meanStdDev(heights)[1].item() + 1e-9))


def _lead(heights: Relief) -> float:
    _, top, _, peak = cv2.minMaxLoc(heights)
    others = heights.copy()
    for wrap in product(*((-side, 0, side) for side in THUMBNAIL)):
        cv2.circle(others, np.add(peak, wrap).tolist(), RIM_PX + 1, 0, cv2.FILLED)
    return float(top - others.max())


def _height_at(heights: Relief, shift: Floats) -> float:
    x, y = (np.arange(-1, 2) + round(each) for each in shift)
    return float(heights.take(y, 0, mode="wrap").take(x, 1, mode="wrap").max())


def _peak(heights: Relief) -> Floats:
    """Return the shift with the greatest height, to a fraction of a pixel."""
    x, y = cv2.minMaxLoc(heights)[3]
    shift = []
    for peak, line in ((x, heights[y]), (y, heights[:, x])):
        left, top, right = line.take([peak - 1, peak, peak + 1], mode="wrap").tolist()
        between = (right - left) / max(2 * (2 * top - left - right), 1e-9)
        shift.append((peak + len(line) // 2) % len(line) - len(line) // 2 + between)
    return np.array(shift)


def _fits_better(seen: Relief, known: Relief, new: Floats, old: Floats) -> bool:
    """Return whether a shift suits the picture all over, and not just one large moving thing."""
    new_error, old_error = (
        _tiles(cv2.absdiff(shifted_back(seen, shift, np.zeros_like(seen)), known))
        for shift in (new, old)
    )
    margin = 0.05 * np.maximum(new_error, old_error)
    better, worse = np.mean(old_error - new_error > margin), np.mean(new_error - old_error > margin)
    return bool(better - 2 * worse > 0.3)


def _tiles(errors: NDArray[Any]) -> NDArray[Any]:
    """Return the mean of each tile. Across first, as OpenCV is quick only at whole ratios."""
    for rows in SHAPE[0], SHAPE[0] // TILE_PX + 1:
        errors = cv2.resize(errors, (SHAPE[1] // TILE_PX, rows), interpolation=cv2.INTER_AREA)
    return errors
