"""What a run needs of a detector."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from pydantic import Field

from codesign.core.boxes import Box, Detections
from codesign.core.frames import Frame, Size
from codesign.core.pyramid import Crop, Level
from codesign.core.records import Record
from codesign.detectors.accuracy import MissRates
from codesign.hog.scan import Scanner
from codesign.motion.mog2 import Segmenter

Purpose = Literal["whole", "extra", "spots", "close"]
Work = tuple[Level, ...]
"""The parts of a frame that are computed on, each with its size. Prices are taken from it."""


class DetectionSettings(Record):
    levels: int = Field(ge=1, le=64)
    threshold: float = Field(ge=-2, le=1000)
    whole_frame: bool
    region_zoom: float = Field(ge=1, le=4)
    region_levels: int = Field(ge=1, le=64)
    fit_regions: bool
    region_budget: float = Field(ge=0, le=10)
    network: bool


class Regions(NamedTuple):
    """Where to look in a frame of some size. Each detector turns that into its own work."""

    size: Size
    purpose: Purpose = "whole"
    """`extra` adds to a pass over the whole frame, and `spots` stands in for one. `close` is a
    look at each box by itself."""
    boxes: tuple[Box, ...] = ()

    def around(self, box: Box, lengths: tuple[float, float]) -> Crop:
        """Return a crop of these lengths with the box in its middle, moved into the frame."""
        starts, kept = [], []
        for start, length, wanted, most in zip(box[:2], box[2:], lengths, self.size, strict=True):
            kept.append(min(max(round(wanted), 1), most))
            starts.append(min(max(round(start + (length - wanted) / 2), 0), most - kept[-1]))
        return starts[0], starts[1], kept[0], kept[1]


class Search(NamedTuple):
    """What a detector is to find, and how."""

    object: str
    variant: str
    """For HOG, a placement. For a network, the kind of its processor."""


class Backend(NamedTuple):
    """What really computes: a machine's own devices, or the CPU in their place."""

    scanner: Callable[[str], Scanner]
    """By placement."""
    segmenter: Callable[[str], Segmenter]
    """By the kind of processor."""
    is_real: bool = False
    threads: int = 1


class Detector(Protocol):
    """HOG on any processors, a network, or a user's class."""

    name: str
    has_one_pass: bool
    """Whether one pass finds all of its objects, for the price of one."""

    @property
    def digest(self) -> str | None:
        """Changes with anything that its results depend on. None if nothing can vouch for that."""

    def manner(self, search: Search) -> object:
        """Return what else a search's results depend on, besides its object and the pixels."""

    def needs(self, variant: str) -> frozenset[str]:
        """Return the kinds of processor that a variant runs on."""

    def misfit(self, search: Search, size: Size) -> str | None:
        """Return why it cannot make a search in frames of a size, if it cannot."""

    def miss_rates(self, search: Search) -> MissRates: ...

    def plan(self, search: Search, regions: Regions) -> Work: ...

    def run(
        self, frame: Frame, work: Work, searches: Sequence[Search], backend: Backend
    ) -> list[Detections]:
        """Return the results of several searches, which share as much of the work as they can."""
