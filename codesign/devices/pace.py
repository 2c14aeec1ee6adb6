"""How many cycles the core takes to scan levels of a frame in its store.

It follows rtl/pyramid/pyramid_scale.v and rtl/hog/hog_columns.v, and a test holds it to them.
"""

import math
from functools import lru_cache

from codesign.core.frames import Size
from codesign.core.pyramid import Level
from codesign.devices.design import CELL_PX, CLOCK_HZ, LINK_BYTES_PER_S

WORD_PX = 4
BAND_ROWS = 2 * CELL_PX + 2
"""A row of blocks needs its own pixels, and a row on each side."""
SET_UP_CYCLES = 90
"""To read a level's sizes and divide them."""
LATENCY_CYCLES = 200
"""From a level's last column to its last score."""


@lru_cache(maxsize=64)
def scan_cycles(levels: tuple[Level, ...], pixels_per_clock: int, sent: Size | None) -> float:
    """If a frame of the size `sent` arrives meanwhile, count from when it is all there."""
    arrival_cycles = _words(sent[0]) * WORD_PX * CLOCK_HZ / LINK_BYTES_PER_S if sent else 0
    scaler_free = core_free = frame_start = -arrival_cycles * sent[1] if sent else 0
    for level in levels:
        (_, top, crop_width, crop_height), (height, width) = level.crop, level.shape
        # The store gives a word's four pixels at once only if they lie close together.
        row_cycles = _words(width) * (WORD_PX if crop_width > 2 * level.width else 1)
        band_cycles = (width // CELL_PX * CELL_PX + 2) * CELL_PX / pixels_per_clock
        planned = scaler_free + SET_UP_CYCLES + level.padding + WORD_PX * _words(width)
        start = max(planned, core_free, frame_start + top * arrival_cycles)
        made = max(start + height * row_cycles, frame_start + (top + crop_height) * arrival_cycles)
        bands = height // CELL_PX - 1
        first_band, last_band = (
            start + (made - start) * min(rows / height, 1)
            for rows in (BAND_ROWS, BAND_ROWS + (bands - 1) * CELL_PX)
        )
        last_column = max(first_band + bands * band_cycles, last_band + band_cycles)
        # The core buffers two bands, and only the first level overlaps the frame's arrival.
        scaler_free = max(made, last_column - 2 * band_cycles, 0)
        core_free = max(last_column + LATENCY_CYCLES, made)
    return max(core_free, scaler_free)


def _words(width_px: int) -> int:
    return math.ceil(width_px / WORD_PX)
