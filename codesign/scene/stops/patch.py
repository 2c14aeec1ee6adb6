"""Patches: the appearance of a thing that stands still, and of the ground that it covers."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import cv2
import numpy as np

from codesign.core.boxes import Box
from codesign.core.frames import Image
from codesign.scene.texture import RIM_PX, WINDOW_PX, Mask, Texture, dot, texture, unlikeness

SHRINK = 2
"""Patches are in frames this many times smaller than the working frame."""
ALIKE, DIFFERENT = 0.4, 0.5
"""Bounds on `unlikeness`."""
SHOWING = 0.4
"""The share of a thing, or of its ground, that must show for it to count as seen."""
PLAIN = 0.5
"""A road has less than this share of a vehicle's texture energy."""
LEAST_AREA_PX = 250

_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (WINDOW_PX, WINDOW_PX))

Verdict = Literal["there", "gone", "hidden"]
Window = tuple[slice, slice]


def shrunk(grey: Image) -> Image:
    size = max(grey.shape[1] // SHRINK, 1), max(grey.shape[0] // SHRINK, 1)
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))


def window_of(box: Box) -> Window:
    """Return the pixels of a shrunk frame that a box in the working frame covers."""
    x, y, width, height = (round(side / SHRINK) for side in box)
    return slice(max(y, 0), max(y + height, 0)), slice(max(x, 0), max(x + width, 0))


def regions(changed: Mask) -> Iterator[tuple[Box, Mask]]:
    """Yield the box in the working frame of each solid region, and its changed pixels."""
    if np.count_nonzero(changed) < LEAST_AREA_PX / 2:
        return
    # Closing joins a vehicle's edges across its flat panels. Opening then drops thin things, such
    # as the edges of shadows.
    solid = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, _DISC)
    solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, _DISC)
    _, labels = cv2.connectedComponents(solid)  # with statistics it takes ten times as long
    outlines, tree = cv2.findContours(solid, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = (outline for at, outline in enumerate(outlines) if tree[0, at, 3] < 0)
    bounds = {labels[each[0, 0, 1], each[0, 0, 0]]: cv2.boundingRect(each) for each in outer}
    for label in sorted(bounds):
        x, y, width, height = (SHRINK * n for n in bounds[label])
        window = window_of(box := (x, y, width, height))
        region = labels[window] == label
        if np.count_nonzero(region) >= LEAST_AREA_PX and (mask := region & changed[window]).any():
            yield box, mask


def is_plainer(a: Texture, b: Texture) -> bool:
    return dot(a, a) < PLAIN * dot(b, b)


class Patch(NamedTuple):
    window: Window
    mask: Mask
    """The pixels in which the thing differs from the ground."""
    ground: Texture
    thing: Texture

    def compare(self, seen: Texture) -> tuple[Verdict, Mask]:
        """Return what a texture of the window shows, and where it is like the thing."""
        to_thing, to_ground = unlikeness(seen, self.thing), unlikeness(seen, self.ground)
        thing, ground = (
            np.count_nonzero((own < np.minimum(other, ALIKE)) & self.mask)
            / np.count_nonzero(self.mask)
            for own, other in ((to_thing, to_ground), (to_ground, to_thing))
        )
        if thing > max(SHOWING, 2 * ground):
            return "there", to_thing < DIFFERENT
        return "gone" if ground > max(SHOWING, 2 * thing) else "hidden", to_thing < DIFFERENT

    def verdict_in(self, grey: Image) -> Verdict:
        """Return what a shrunk frame shows, without taking the texture of all of it."""
        outer = tuple(slice(max(s.start - RIM_PX, 0), s.stop + RIM_PX) for s in self.window)
        top, left = (min(span.start, RIM_PX) for span in self.window)
        rows, columns = self.mask.shape
        return self.compare(texture(grey[outer])[top : top + rows, left : left + columns])[0]
