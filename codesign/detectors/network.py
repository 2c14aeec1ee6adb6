"""A model that takes one picture at a time, as a detector: which crops it is shown."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np

from codesign.core.boxes import Box, Detections, as_boxes
from codesign.core.files import content_digest
from codesign.core.frames import Frame, Size
from codesign.core.pyramid import Level, pixel_count
from codesign.detectors import accuracy
from codesign.detectors.interface import Backend, Regions, Search, Work
from codesign.detectors.models import PictureModel

CLOSE_PX = 128
"""The side to which the square around a box is scaled, for a model that takes any size."""
CLOSE_SHARE = 0.6
"""How much of that side the box spans."""
MIN_ZOOM, MAX_ZOOM = 0.5, 1
"""Less would lose the small vehicles in a large box, and more would show only blur."""


class Network:
    """Implements `Detector`. `load` takes the kind of processor and a number of threads."""

    has_one_pass = True

    def __init__(
        self,
        load: Callable[[str, int], PictureModel],
        file: Path | None = None,
        inputs: Sequence[Path] = (),
        whole_frame: bool = True,
    ) -> None:
        """`inputs` are all the files that its results depend on: none, if that is not known."""
        self.load = cache(load)
        self.model = self.load("cpu", 1)
        self.name, self.file = self.model.name, file
        self._inputs = inputs
        # Taken now, as the files may be replaced.
        self.digest = content_digest(inputs) if inputs else None
        close = CLOSE_PX, CLOSE_PX
        self._scales = self.model.is_fixed_size or self.model.input_size(close) != close
        """Whether the model scales a picture to a size of its own."""
        self._whole_frame = whole_frame

    @property
    def main_file(self) -> Path | None:
        """The ONNX file, even if its description was named, or the file of a user's class."""
        return self._inputs[0] if self._inputs else self.file

    @cached_property
    def measured_as(self) -> str | None:
        """What its miss rates are kept under. A class is known by its name and its file alone."""
        if self.digest or not self.file:
            return self.digest
        return f"{self.name} {content_digest([self.file])}"

    def manner(self, search: Search) -> None:
        return None

    def needs(self, variant: str) -> frozenset[str]:
        return frozenset([variant])

    def misfit(self, search: Search, size: Size) -> str | None:
        has_class = self.model.finds(search.object)
        return None if has_class else f"{self.name} has no class for {search.object}"

    def miss_rates(self, search: Search) -> accuracy.MissRates:
        return accuracy.miss_rates(self.measured_as, self.main_file, search.object)

    def gmacs(self, work: Work) -> float | None:
        """Return the billions of multiply-adds in some work, if the model knows them."""
        counts = [self.model.gmacs(self._shown(level)) for level in work]
        return None if None in counts else sum(filter(None, counts))

    def plan(self, search: Search, regions: Regions) -> Work:
        whole = (self._level((0, 0, *regions.size), regions.size),)
        if regions.purpose == "whole":
            return whole
        if not regions.boxes or (regions.purpose == "extra" and self._whole_frame):
            return ()  # it sees objects of every size in one pass
        close = tuple(self._close(box, regions) for box in regions.boxes)
        if regions.purpose == "close" or pixel_count(close) <= pixel_count(whole):
            return close
        return whole

    def run(
        self, frame: Frame, work: Work, searches: Sequence[Search], backend: Backend
    ) -> list[Detections]:
        model = self.load(searches[0].variant, backend.threads) if backend.is_real else self.model
        objects = frozenset(search.object for search in searches)
        found = [self._detect(model, frame, level, objects) for level in work]
        return [_joined([each[search.object] for each in found]) for search in searches]

    def _close(self, box: Box, regions: Regions) -> Level:
        side = max(max(box[2:]) / CLOSE_SHARE, CLOSE_PX / MAX_ZOOM)
        crop = regions.around(box, (side, side))
        zoom = max(CLOSE_PX / max(crop[2:]), MIN_ZOOM)
        width, height = (max(round(length * zoom), 1) for length in crop[2:])
        return self._level(crop, (width, height))

    def _level(self, crop: tuple[int, int, int, int], size: Size) -> Level:
        return Level(crop, *(self.model.input_size(crop[2:]) if self._scales else size))

    def _shown(self, level: Level) -> Size:
        """Return the size of the picture that the model gets."""
        return level.crop[2:] if self._scales else (level.width, level.height)

    def _detect(
        self, model: PictureModel, frame: Frame, level: Level, objects: frozenset[str]
    ) -> dict[str, Detections]:
        (x, y, width, height), size = level.crop, self._shown(level)
        picture = frame.bgr[y : y + height, x : x + width]
        if size != (width, height):
            filter = cv2.INTER_AREA if size[0] < width else cv2.INTER_LINEAR
            picture = np.asarray(cv2.resize(picture, size, interpolation=filter))
        scale = np.tile(np.divide((width, height), size), 2)
        found = model.detect(np.ascontiguousarray(picture), objects, model.threshold)
        return {
            object: Detections(boxes * scale + (x, y, 0, 0), scores)
            for object, (boxes, scores) in found.items()
        }


def _joined(parts: Sequence[Detections]) -> Detections:
    boxes = np.vstack([as_boxes(), *(part.boxes for part in parts)])
    scores = np.concatenate([[], *(part.scores for part in parts)])
    order = (-scores).argsort(kind="stable")
    return Detections(boxes[order], scores[order])
