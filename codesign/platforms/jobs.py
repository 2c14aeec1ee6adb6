"""Jobs, which policies ask for, and the steps that they become."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from codesign.core.frames import Size
from codesign.core.pyramid import pixel_count, pyramid
from codesign.detectors.interface import Regions, Work
from codesign.hog.quick import scanned

REFERENCE_SIZE = (770, 578)
"""The frame for which a platform file gives its times. HOG scans 13 levels of it."""


@lru_cache(maxsize=16)
def whole_pyramid(size: Size) -> Work:
    """Return the levels by which HOG on a whole frame is priced."""
    return tuple(pyramid((0, 0, *size), (1, 1)))


@dataclass(frozen=True)
class Job:
    """One task on some regions of a frame."""

    task: str
    implementation: str
    regions: Regions
    levels: Work
    """What the implementation's detector makes of the regions. Motion has one level."""
    is_quick: bool = False

    @cached_property
    def pixels(self) -> int:
        """Those that are computed on, and so paid for."""
        return pixel_count(scanned(self.levels) if self.is_quick else self.levels)


class Step(NamedTuple):
    """A stage or a transfer, priced at its processor's highest clock."""

    name: str
    on: str
    duration_ns: int
    watts: float
    """Above idle."""
    after: tuple[int, ...] = ()
    """The places, in its list, of the steps that must end before it starts."""
    is_assumed: bool = False
