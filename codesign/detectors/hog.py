"""HOG as a detector: its pyramids, and what an FPGA design can take of them."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from codesign.core.boxes import Detections, areas, as_boxes
from codesign.core.errors import InputError
from codesign.core.frames import Frame, Size
from codesign.core.pyramid import STEP, Crop, Level, pixel_count, pyramid
from codesign.detectors import accuracy
from codesign.detectors.interface import Backend, DetectionSettings, Regions, Search, Work
from codesign.devices.design import Design, Pipeline, WordLengths
from codesign.hog.descriptor import Geometry
from codesign.hog.grouping import group
from codesign.hog.model import Models, window_bounds
from codesign.hog.placements import PLACEMENTS, QUICK
from codesign.hog.scan import scan_together

MARGIN = 0.22
"""Of a region's size, on each side: a window needs some background around its object."""
FIT_WINDOWS = 2.2
"""A fitted region is scaled to be at most this many windows across, the shorter way."""
RESAMPLED = "float, one level in three"
_DEFAULT_BITS = WordLengths()


class Hog:
    """Implements `Detector`, for each object that it has models of."""

    name = "hog"
    has_one_pass = False

    def __init__(
        self,
        models: Mapping[str, Models],
        settings: DetectionSettings,
        design: Design | None = None,
        files: Mapping[str, Path] | None = None,
    ) -> None:
        self.models = models
        self._settings = settings
        self._design = design
        self._files = files or {}
        # A policy asks what the same regions would cost on each implementation.
        self._plan = lru_cache(maxsize=16)(self._plan_afresh)

    @cached_property
    def digest(self) -> str:
        return repr({object: digest_of(models) for object, models in self.models.items()})

    def manner(self, search: Search) -> object:
        return arithmetic(search.variant, self._design), self._settings.threshold

    def needs(self, variant: str) -> frozenset[str]:
        return frozenset(PLACEMENTS[variant])

    def misfit(self, search: Search, size: Size) -> str | None:
        if search.object not in self.models:
            return f"no HOG model of {search.object} is given: use --model {search.object}=FILE"
        bins = {Pipeline(m.geometry.bins, m.geometry.signed) for m in self.models[search.object]}
        if "fpga" in PLACEMENTS[search.variant] and not all(each.is_buildable for each in bins):
            return "no FPGA design can have its model's bins"
        if fault := store_fault(search.variant, self._design, size):
            return fault
        if size[0] > (widest_px := self._widest_px(search) or size[0]):
            return f"the frames are {size[0]} px wide, and the FPGA design takes {widest_px}"
        return self._engine_faults.get(search.object) if self._widest_px(search) else None

    def miss_rates(self, search: Search) -> accuracy.MissRates:
        digest, file = digest_of(self.models[search.object]), self._files.get(search.object)
        # Those that share its histograms are the nearest, where it was not measured itself.
        histogram = PLACEMENTS[search.variant].histogram
        alike = [n for n, stages in PLACEMENTS.items() if stages.histogram == histogram]
        alike = [name for name in alike if name != QUICK]  # which stands in for no other
        names = [arithmetic(name, self._design) for name in (*alike, search.variant)]
        return accuracy.miss_rates(digest, file, search.object, names)

    def plan(self, search: Search, regions: Regions) -> Work:
        return self._plan(search.object, regions, self._widest_px(search))

    def _plan_afresh(self, object: str, regions: Regions, widest_px: int | None) -> Work:
        """Regions are scanned enlarged, to find objects that are smaller than the window.

        The budget bounds the work in a crowded frame. Fitted regions cost much the same at any
        size, so the largest go first: they are the least likely to be noise. Otherwise the
        smallest do, because the pass over the whole frame can find what is in the larger ones.
        """
        settings, whole = self._settings, _whole_frame(regions.size, self._settings.levels)
        if regions.purpose == "whole":
            return whole
        is_extra = regions.purpose == "extra"
        fitted = settings.fit_regions or not is_extra
        window, _ = window_bounds(self.models[object])
        budget_px = settings.region_budget * pixel_count(whole)
        order = (areas(as_boxes(regions.boxes)) * (-1 if fitted else 1)).argsort(kind="stable")
        levels: list[Level] = []
        for box in (regions.boxes[index] for index in order):
            across, down = (
                max(length * (1 + 2 * MARGIN), (least + 16) / settings.region_zoom)
                for length, least in zip(box[2:], window, strict=True)
            )
            crop = regions.around(box, (across, down))
            if fitted:
                region = self._fitted(crop, window, is_extra and settings.whole_frame)
            else:
                region = pyramid(crop, window, settings.region_levels, zoom=settings.region_zoom)
            region = [level for level in region if level.width <= (widest_px or level.width)]
            if (pixels := pixel_count(region)) <= budget_px:
                budget_px -= pixels
                levels += region
            elif levels:
                break
        return tuple(levels)

    def run(
        self, frame: Frame, work: Work, searches: Sequence[Search], backend: Backend
    ) -> list[Detections]:
        models = [
            (backend.scanner(variant), model)
            for object, variant in searches
            for model in self.models[object]
        ]
        hits = iter(
            scan_together(frame.grey, work, models, self._settings.threshold, backend.threads)
        )
        views = (self.models[search.object] for search in searches)
        return [group([next(hits) for _ in each], work, each) for each in views]

    def _fitted(self, crop: Crop, window: Size, after_whole: bool) -> list[Level]:
        # From where the object is half of the region down to where it is all of it. For a large
        # vehicle that is a reduction, beyond the end of the whole frame's pyramid.
        windows = min(crop[2] / window[0], crop[3] / window[1])
        zoom = min(self._settings.region_zoom, FIT_WINDOWS / windows)
        levels = pyramid(crop, window, None, zoom=zoom, step=STEP**2)
        scanned = (STEP ** (1 - self._settings.levels), 1) if after_whole else (0, 0)
        return [level for level in levels if not scanned[0] <= level.width / crop[2] <= scanned[1]]

    def _widest_px(self, search: Search) -> int | None:
        """Return the width of the widest level, if a search is bound by an FPGA design."""
        is_bound = self._design and "fpga" in PLACEMENTS[search.variant]
        return self._design.max_width_px if self._design and is_bound else None

    @cached_property
    def _engine_faults(self) -> dict[str, str]:
        """The objects for which the design has no engines. One upload serves all that it has."""
        faults: dict[str, str] = {}
        windows: list[Geometry] = []
        for object, models in self.models.items() if self._design else ():
            assert self._design
            wanted = [*windows, *(model.geometry for model in models)]
            try:
                self._design.engines_for(wanted)
                windows = wanted
            except InputError as fault:
                faults[object] = str(fault)
        return faults


def store_fault(placement: str, design: Design | None, size: Size | None = None) -> str | None:
    """Return why a design cannot scale frames of a size, if a placement needs it to."""
    if design is None or PLACEMENTS[placement].scale != "fpga":
        return None
    if design.store is None:
        return "the FPGA design has no frame store"
    if size and not design.store.holds(size[::-1]):
        return (
            f"the frames are {size[0]} x {size[1]} px, and the FPGA design stores the area of "
            f"{design.store.width_px} x {design.store.height_px}"
        )
    return None


def digest_of(models: Models) -> str:
    digest = hashlib.sha256()
    for model in models:
        digest.update(f"{model.geometry} {model.body} {model.bias:.6f}".encode())
        digest.update(model.weights.tobytes())
    return digest.hexdigest()[:16]


def arithmetic(placement: str, design: Design | None) -> str:
    """Return a name that is equal for the implementations whose results are."""
    stages, bits = PLACEMENTS[placement], design.bits if design else _DEFAULT_BITS
    if placement == QUICK:
        return RESAMPLED
    if stages.histogram != "fpga":
        return accuracy.FLOAT
    weights = f", weight {bits.weight}" if stages.classify == "fpga" else ""
    return f"fixed: gamma {bits.gamma}, block {bits.block}{weights}"


@lru_cache(maxsize=16)
def _whole_frame(size: Size, levels: int) -> Work:
    return tuple(pyramid((0, 0, *size), (1, 1), levels))
