"""Moving a picture by a fraction of a pixel or more."""

import cv2
import numpy as np
from numpy.typing import NDArray

from codesign.core import simd
from codesign.core.boxes import Floats
from codesign.core.frames import Image
from codesign.core.jit import inline, kernel

Plane = NDArray[np.float32]

WIDE = 2 * simd.LANES  # the 16-bit lanes in a register


def shifted_back(plane: Plane, shift: Floats, onto: Plane) -> Plane:
    """Return a plane with a shift undone. Where that leaves no pixels, those of `onto` show."""
    # A 2 x 2 filter for the fraction is five times as fast as an affine warp.
    shares, anchor, taken, given = [], [], [], []
    for moved, length in zip(shift.tolist(), plane.shape[::-1], strict=True):
        whole = int(min(max(moved, -length), length))
        anchor.append(int(moved < whole))
        shares.append((1 - (share := moved - whole + anchor[-1]), share))
        taken.append(slice(max(whole, 0), length + min(whole, 0)))
        given.append(slice(max(-whole, 0), length - max(whole, 0)))
    weights = np.outer(shares[1], shares[0]).astype(np.float32)
    blended = cv2.filter2D(plane, -1, weights, None, anchor, 0, cv2.BORDER_REPLICATE)
    shown = onto.copy()
    shown[given[1], given[0]] = blended[taken[1], taken[0]]
    return shown


def image_shifted_back(image: Image, shift: Floats, onto: Image) -> Image:
    """Do the same for bytes, in one pass. `onto` also shows where a pixel is only partly there."""
    (rows, columns), (pitch, step) = image.shape[:2], image.strides[:2]
    (x, y), (right, below) = np.floor(shift).astype(int).tolist(), (shift % 1.0).tolist()
    shown = np.zeros_like(image)
    _blend(image.reshape(-1), shown.reshape(-1), y * pitch + x * step, step, pitch, right, below)
    for edge in (
        np.s_[: max(-y, 0)],
        np.s_[max(rows - y - 1, 0) :],
        np.s_[:, : max(-x, 0)],
        np.s_[:, max(columns - x - 1, 0) :],
    ):
        shown[edge] = onto[edge]
    return shown


@kernel
def _blend(
    pixels: Image, shown: Image, offset: int, step: int, pitch: int, right: float, below: float
) -> None:
    """Mix four neighbours from `offset` on into each byte. Rows run on into each other."""
    across, down = int(256 * right + 0.5), int(65535 * below + 0.5)
    first, last = max(-offset, 0), len(shown) - max(offset + pitch + step, 0) - WIDE
    for start in range(first, last + WIDE * (first <= last), WIDE):
        at = min(start, last) + offset
        upper = _shorts(pixels, at) * (256 - across) + _shorts(pixels, at + step) * across
        lower = _shorts(pixels, at + pitch) * (256 - across)
        lower += _shorts(pixels, at + pitch + step) * across
        mixed = simd.upper_product(upper, 65535 - down) + simd.upper_product(lower, down)
        simd.store(shown, at - offset, simd.convert((mixed + 129) >> 8, np.uint8))


@inline
def _shorts(pixels: Image, at: int) -> simd.Vectors:
    return simd.convert(simd.load_lanes(pixels, at, WIDE), np.uint16)
