"""Comparing pictures by their local texture, which a change of light leaves much the same."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from codesign.core import simd
from codesign.core.frames import Image
from codesign.core.jit import inline, kernel
from codesign.core.simd import LANES, Vectors

Texture = NDArray[np.float32]
Mask = NDArray[np.bool_]

COARSE_PX, WINDOW_PX = 9, 7
"""Texture is the detail below the first of these sides, and is compared over the second."""
RIM_PX = COARSE_PX // 2
"""The texture at a pixel depends on the pixels within this distance."""
NOISE = 0.003
"""The texture energy of sensor and compression noise. Fainter texture counts as flat."""
# Brightness as a logarithm, so that gain drops out. The offset keeps noise in the dark small.
_LOG = np.log(np.arange(256, dtype=np.float32) + 30)


def texture(grey: Image) -> Texture:
    """Return an image's contrast with its surroundings, without the finest detail."""
    light = np.asarray(cv2.LUT(_mirrored(grey, RIM_PX), _LOG), np.float32)
    return _contrast(light.reshape(-1), light.shape[1], len(grey))[:, : grey.shape[1]]


def unlikeness(a: Texture, b: Texture) -> Texture:
    """Return, around each pixel, 0 where two textures are equal and about 1 where unrelated."""
    if a.shape != b.shape:
        raise ValueError(f"textures of {a.shape} and {b.shape} cannot be compared")
    rows, columns = a.shape
    a, b = _mirrored(a, WINDOW_PX // 2), _mirrored(b, WINDOW_PX // 2)
    return _unlikeness(a.reshape(-1), b.reshape(-1), a.shape[1], rows)[:, :columns]


def dot(a: Texture, b: Texture) -> float:
    """Return the sum of the products. NumPy's own wakes threads, which then spin for long."""
    return float(np.einsum("i,i", a.ravel(), b.ravel()))


def _mirrored(image: NDArray[Any], rim_px: int) -> NDArray[Any]:
    """Return an image with a rim, which is wider on the right to fill whole registers."""
    right = rim_px + -(image.shape[1] + 2 * rim_px) % LANES
    return cv2.copyMakeBorder(image, rim_px, rim_px, rim_px, right, cv2.BORDER_REFLECT_101)


# Both kernels take the rows of mirrored images end to end. They sum down, and then across.


@kernel
def _contrast(light: Texture, pitch: int, rows: int) -> Texture:
    result = simd.aligned_empty((rows, pitch))
    fine, coarse = simd.aligned_zeros(pitch + COARSE_PX), simd.aligned_zeros(pitch + COARSE_PX)
    for y in range(rows):
        for x in range(0, pitch, LANES):
            simd.store(fine, x, _fine_mean(light, y * pitch + x, pitch))
            simd.store(coarse, x, _coarse_mean(light, y * pitch + x, pitch))
        for x in range(0, pitch, LANES):
            simd.store(result, y * pitch + x, _fine_mean(fine, x, 1) - _coarse_mean(coarse, x, 1))
    return result


@inline
def _fine_mean(values: Texture, at: int, step: int) -> Vectors:
    """Weigh the middle three of the coarse values as 1, 2 and 1."""
    middle = at + RIM_PX * step
    return (
        simd.add_parts(simd.load(values, middle), simd.load_parts(values, middle - step, step, 3))
        * 0.25
    )


@inline
def _coarse_mean(values: Texture, at: int, step: int) -> Vectors:
    return simd.add_parts(0, simd.load_parts(values, at, step, COARSE_PX)) * (1 / COARSE_PX)


@kernel
def _unlikeness(a: Texture, b: Texture, pitch: int, rows: int) -> Texture:
    result = simd.aligned_empty((rows, pitch))
    apart, energy = simd.aligned_zeros(pitch + WINDOW_PX), simd.aligned_zeros(pitch + WINDOW_PX)
    for y in range(rows):
        for x in range(0, pitch, LANES):
            p = simd.load_parts(a, y * pitch + x, pitch, WINDOW_PX)
            q = simd.load_parts(b, y * pitch + x, pitch, WINDOW_PX)
            simd.store(apart, x, simd.add_parts(0, (p - q) * (p - q)))
            simd.store(energy, x, simd.add_parts(0, p * p + q * q))
        for x in range(0, pitch, LANES):
            error = simd.add_parts(0, simd.load_parts(apart, x, 1, WINDOW_PX))
            whole = simd.add_parts(NOISE * WINDOW_PX**2, simd.load_parts(energy, x, 1, WINDOW_PX))
            simd.store(result, y * pitch + x, error / whole)
    return result
