"""Moving a picture by a fraction of a pixel or more."""

from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from codesign.core import simd
from codesign.core.boxes import Floats
from codesign.core.frames import Image
from codesign.core.jit import inline, kernel

Pixels = TypeVar("Pixels", Image, NDArray[np.float32])

WIDE = 2 * simd.LANES  # the 16-bit lanes in a register


def shifted_back(image: Pixels, shift: Floats, onto: Pixels) -> Pixels:
    """Return an image with a shift undone. Where that leaves no pixels, those of `onto` show."""
    # A 2 x 2 filter for the fraction is five times as fast as an affine warp.
    shares, anchor, taken, given = [], [], [], []
    for moved, length in zip(shift.tolist(), image.shape[1::-1], strict=True):
        whole = int(min(max(moved, -length), length))
        anchor.append(int(moved < whole))
        shares.append(moved - whole + anchor[-1])
        taken.append(slice(max(whole, 0), length + min(whole, 0)))
        given.append(slice(max(-whole, 0), length - max(whole, 0)))
    shown = onto.copy()
    shown[given[1], given[0]] = _blended(image, anchor, *shares)[taken[1], taken[0]]
    return shown


def _blended(image: Pixels, anchor: list[int], right: float, below: float) -> Pixels:
    """Mix shares of its neighbours into each pixel, and move it right and down by `anchor`."""
    if image.dtype != np.uint8:
        weights = np.outer((1 - below, below), (1 - right, right)).astype(np.float32)
        return np.asarray(cv2.filter2D(image, -1, weights, None, anchor, 0, cv2.BORDER_REPLICATE))
    # OpenCV would filter bytes as floats, which takes several times as long.
    (x, y), (rows, columns) = anchor, image.shape[:2]
    wide = np.asarray(cv2.copyMakeBorder(image, y, 1, x, 2 * WIDE, cv2.BORDER_REPLICATE))
    _blend(wide.reshape(-1), wide.strides[1], wide.strides[0], right, below)
    return wide[:rows, :columns]


@kernel
def _blend(pixels: Image, step: int, pitch: int, right: float, below: float) -> None:
    """Work in place, but for the last row and two registers' bytes before it."""
    across, down = int(256 * right + 0.5), int(65535 * below + 0.5)
    for at in range(0, len(pixels) - pitch - step - WIDE + 1, WIDE):
        upper = _shorts(pixels, at) * (256 - across) + _shorts(pixels, at + step) * across
        lower = _shorts(pixels, at + pitch) * (256 - across)
        lower += _shorts(pixels, at + pitch + step) * across
        mixed = simd.upper_product(upper, 65535 - down) + simd.upper_product(lower, down)
        simd.store(pixels, at, simd.convert((mixed + 129) >> 8, np.uint8))


@inline
def _shorts(pixels: Image, at: int) -> simd.Vectors:
    return simd.convert(simd.load_lanes(pixels, at, WIDE), np.uint16)
