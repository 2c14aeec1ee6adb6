"""Boxes: N x 4 arrays of x, y, width and height, in pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Boxes = Floats
Box = tuple[float, float, float, float]


class Detections(NamedTuple):
    boxes: Boxes
    """Tight on the objects, the best first."""
    scores: Floats


def as_boxes(boxes: ArrayLike = ()) -> Boxes:
    """Return one box, several or none as an N x 4 array."""
    return np.asarray(boxes, dtype=np.float64).reshape(-1, 4)


def areas(boxes: Boxes) -> Floats:
    return boxes[:, 2] * boxes[:, 3]


def intersections(a: Boxes, b: Boxes) -> Floats:
    """Return the area that each box of `a` (rows) shares with each of `b` (columns)."""
    rows, columns = a.T[:, :, None], b.T.copy()[:, None]  # NumPy is slow along a short last axis
    low = np.maximum(rows[:2], columns[:2])
    high = np.minimum(rows[:2] + rows[2:], columns[:2] + columns[2:])
    sides = np.maximum(high - low, 0)
    return sides[0] * sides[1]


def ious(a: Boxes, b: Boxes) -> Floats:
    """Return intersection over union, for each box of `a` (rows) and of `b` (columns)."""
    shared = intersections(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b)[None] - shared, 1e-9)


def covered(a: Boxes, b: Boxes) -> Floats:
    """Return the share of each box of `a` (rows) that lies in each box of `b` (columns)."""
    return intersections(a, b) / np.maximum(areas(a), 1e-9)[:, None]


def clip(boxes: Boxes, width: float, height: float) -> Boxes:
    """Return the part of each box that lies in an image."""
    low = np.clip(boxes[:, :2], 0, (width, height))
    high = np.clip(boxes[:, :2] + boxes[:, 2:], 0, (width, height))
    return np.hstack([low, high - low])
