"""Zivkovic's mixture of Gaussians (2004) with Prati's shadow test (2003), as in OpenCV's MOG2.

The work is bound by memory, so a *tile* of LANES pixels touches only the modes that it needs:
usually the weights of those in use, and the rest of the first. Each pixel's modes are kept
heaviest first, and one that is not in use has a weight of 0. Flags are 1.0 or 0.0.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from codesign.core import simd
from codesign.core.frames import Image
from codesign.core.jit import inline, kernel
from codesign.core.simd import LANES, Vectors

Floats = NDArray[np.float32]

# OpenCV's defaults.
MODES = 5
BACKGROUND_SHARE = 0.9
"""The modes that make up this much of the weight are the background."""
NEAR, MATCH = 16.0, 9.0
"""Squared distances, in variances: to be background, and to be learned by a mode."""
FIRST_VARIANCE, MIN_VARIANCE, MAX_VARIANCE = 15.0, 4.0, 75.0
DECAY = 0.05
"""Of the rate. Each weight loses this much, and a mode that is left with less is dropped."""
DARKEST_SHADOW = 0.5

AHEAD = 16
"""Tiles are fetched so many ahead. A processor cannot foresee which of their modes are in use."""

_LINE = 16  # the floats in a cache line
_TINY, _FAR = 1e-20, 1e9


class Mixture(NamedTuple):
    used: NDArray[np.intp]
    """For each tile, the most modes that any of its pixels has."""
    weights: Floats
    """Mode x tile x lane."""
    shapes: Floats
    """Mode x tile x (blue, green, red, variance) x lane."""
    tried: NDArray[np.intp]
    """One number: how many modes the last frame was compared with, over all tiles."""

    @classmethod
    def empty(cls, pixels: int) -> Self:
        tiles = -(-pixels // LANES)
        weights, shapes = (_zeros(MODES * tiles * n * LANES) for n in (1, 4))
        return cls(np.zeros(tiles, np.intp), weights, shapes, np.zeros(1, np.intp))

    def foreground(self, bgr: Image, rate: float) -> Image:
        """Learn from a frame, and return 255 where it is neither background nor a shadow on it."""
        colours = np.pad(bgr.reshape(-1), (0, 3 * LANES))
        mask, self.tried[0] = _segment(colours, float(rate), self.used, self.weights, self.shapes)
        return mask[: bgr.size // 3].reshape(bgr.shape[:2])


def _zeros(count: int) -> Floats:
    """Return floats that start on a cache line. NumPy, unlike Numba, asks for huge pages."""
    spare = np.zeros(count + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count]


class _Tile(NamedTuple):
    """Where a tile's modes are among the weights."""

    first: int
    stride: int
    used: int


@kernel
def _segment(
    colours: Image, rate: float, used: NDArray[np.intp], weights: Floats, shapes: Floats
) -> tuple[Image, int]:
    mask, all_tried = simd.aligned_zeros(len(used) * LANES, np.uint8), 0
    for index in range(len(used)):
        ahead = min(index + AHEAD, len(used) - 1)
        _fetch(weights, shapes, _Tile(ahead * LANES, len(mask), used[ahead]))
        tile = _Tile(index * LANES, len(mask), used[index])
        colour = simd.load_channels(colours, 3 * tile.first)
        foreign, unmatched, tried = _learn(colour, rate, weights, shapes, tile)
        all_tried += tried
        if rate > 0 and simd.any_less(0, unmatched):
            tile = _add_mode(colour, unmatched, rate, weights, shapes, tile)
        _sort(weights, shapes, tile)
        is_spent = tile.used and not simd.any_less(0, simd.load(weights, _at(tile, tile.used - 1)))
        used[index] = tile.used - is_spent
        if simd.any_less(0, foreign):
            lit = 1 - _is_shadow(colour, weights, shapes, tile)
            simd.store(mask, tile.first, 255 * foreign * lit)
    return mask, all_tried


@inline
def _at(tile: _Tile, mode: int) -> int:
    return tile.first + mode * tile.stride


@inline
def _fetch(weights: Floats, shapes: Floats, tile: _Tile) -> None:
    for mode in range(tile.used):
        at = _at(tile, mode)
        simd.prefetch(weights, at)
        for offset in range(0, 4 * LANES, _LINE):
            simd.prefetch(shapes, 4 * at + offset)


@inline
def _load_shape(shapes: Floats, at: int) -> tuple[Vectors, Vectors]:
    return simd.load_parts(shapes, 4 * at, LANES, 3), simd.load(shapes, 4 * at + 3 * LANES)


@inline
def _store_shape(shapes: Floats, at: int, mean: Vectors, variance: Vectors) -> None:
    simd.store(shapes, 4 * at, mean)
    simd.store(shapes, 4 * at + 3 * LANES, variance)


@inline
def _learn(
    colour: Vectors, rate: float, weights: Floats, shapes: Floats, tile: _Tile
) -> tuple[Vectors, Vectors, int]:
    """Pull the first mode that matches.

    Return where there is no background, where there is no match, and how many modes were tried.
    """
    foreign = unmatched = simd.splat(1)
    tried = 0
    total = simd.splat(0)
    for mode in range(tile.used):
        at = _at(tile, mode)
        weight = simd.load(weights, at)
        candidate = unmatched * weight
        weight = weight * (1 - rate) - DECAY * rate
        if simd.any_less(0, candidate):
            tried += 1
            mean, variance = _load_shape(shapes, at)
            error = mean - colour
            distance = simd.if_less(0, candidate, simd.add_parts(0, error * error), _FAR)
            foreign *= simd.if_less(
                total, BACKGROUND_SHARE, simd.if_less(distance, NEAR * variance, 0, 1), 1
            )
            matched = simd.if_less(distance, MATCH * variance, 1, 0)
            unmatched -= matched
            weight += matched * rate
            pull = matched * rate / simd.maximum(weight, _TINY)
            variance += pull * (distance - variance)
            variance = simd.minimum(simd.maximum(variance, MIN_VARIANCE), MAX_VARIANCE)
            _store_shape(shapes, at, mean - pull * error, variance)
        weight = simd.if_less(weight, DECAY * rate, 0, weight)
        simd.store(weights, at, weight)
        total += weight

    gain = (1 - unmatched * rate) / simd.maximum(total, _TINY)  # with room for a new mode
    for mode in range(tile.used):
        at = _at(tile, mode)
        simd.store(weights, at, simd.load(weights, at) * gain)
    return foreign, unmatched, tried


@inline
def _add_mode(
    colour: Vectors, where: Vectors, rate: float, weights: Floats, shapes: Floats, tile: _Tile
) -> _Tile:
    """Put a mode at `colour`, in place of the lightest if there is no room."""
    last = _at(tile, tile.used - 1)
    if tile.used < MODES and (not tile.used or simd.any_less(0, where * simd.load(weights, last))):
        tile, last = _Tile(tile.first, tile.stride, tile.used + 1), last + tile.stride
    weight = simd.if_less(0, simd.load(weights, tile.first), rate, 1)
    simd.store(weights, last, simd.if_less(0, where, weight, simd.load(weights, last)))
    mean, variance = _load_shape(shapes, last)
    mean = simd.if_less(0, where, colour, mean)
    _store_shape(shapes, last, mean, simd.if_less(0, where, FIRST_VARIANCE, variance))
    return tile


@inline
def _sort(weights: Floats, shapes: Floats, tile: _Tile) -> None:
    """One pass is enough, since only one mode of each pixel has gained weight."""
    for mode in range(tile.used - 1, 0, -1):
        before, at = _at(tile, mode - 1), _at(tile, mode)
        upper, lower = simd.load(weights, before), simd.load(weights, at)
        if simd.any_less(upper, lower):
            simd.store(weights, before, simd.maximum(upper, lower))
            simd.store(weights, at, simd.minimum(upper, lower))
            up = simd.load_parts(shapes, 4 * before, LANES, 4)
            down = simd.load_parts(shapes, 4 * at, LANES, 4)
            simd.store(shapes, 4 * before, simd.if_less(upper, lower, down, up))
            simd.store(shapes, 4 * at, simd.if_less(upper, lower, up, down))


@inline
def _is_shadow(colour: Vectors, weights: Floats, shapes: Floats, tile: _Tile) -> Vectors:
    """Return where a colour is a background mode in less light."""
    shadow = total = simd.splat(0)
    for mode in range(tile.used):
        at = _at(tile, mode)
        weight = simd.load(weights, at)
        background = simd.if_less(BACKGROUND_SHARE, total, 0, simd.if_less(0, weight, 1, 0))
        if not simd.any_less(0, background):
            break
        mean, variance = _load_shape(shapes, at)
        whole = simd.maximum(simd.add_parts(0, mean * mean), _TINY)
        light = simd.add_parts(0, colour * mean) / whole
        error = light * mean - colour
        is_alike = simd.if_less(
            simd.add_parts(0, error * error), NEAR * variance * light * light, background, 0
        )
        is_darker = simd.if_less(1, light, 0, simd.if_less(light, DARKEST_SHADOW, 0, 1))
        shadow = simd.maximum(shadow, is_alike * is_darker)
        total += weight
    return shadow
