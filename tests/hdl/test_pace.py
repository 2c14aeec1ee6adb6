"""`fff`'s prices, against the cycles that the RTL takes."""

import numpy as np
import pytest

from codesign.core.pyramid import pyramid
from codesign.detectors.interface import Regions
from codesign.devices import protocol
from codesign.devices.design import CLOCK_HZ, LINK_BYTES_PER_S, load_design
from codesign.devices.pace import scan_cycles
from codesign.hdl.board import VirtualBoard
from codesign.hdl.selftest import random_models
from codesign.hog.fpga.classify import quantise
from codesign.platforms.jobs import REFERENCE_SIZE
from codesign.runtime.options import RunOptions
from codesign.runtime.setup import Setup
from tests.hdl.measured import MEASURED

SMALL = "ped", (30, 20, 20, 50)
"""It is enlarged, and scanned before most of the frame has come."""
LARGE = "car", (200, 300, 330, 240)
"""It is shrunk below half."""
MIDDLING = "car", (500, 90, 150, 110)
"""Its levels lie on both sides of half."""


def counter(design, size):
    """Return a function that counts the cycles of a new frame's scans, each given as levels."""
    board, rng = VirtualBoard.build(design), np.random.default_rng(0)
    models = [quantise(model, design.bits) for model in random_models(design, rng)]
    loads = [protocol.load(engine, each.weights, each.bias) for engine, each in enumerate(models)]
    no_hits = dict.fromkeys(range(len(models)), 2**31 - 1)

    def count(first, *further):
        sending = protocol.scan(design, no_hits, first, np.zeros(size[::-1], np.uint8))
        return board.cycles(loads, [sending, *(protocol.scan(design, no_hits, f) for f in further)])

    return count


@pytest.fixture(scope="module")
def profile():
    return Setup(RunOptions.of(platform="ml605")).profile()


def spot(profile, task, box):
    return profile.job(task, "fff", Regions(REFERENCE_SIZE, "spots", (box,)))


def priced_cycles(steps):
    return sum(step.duration_ns for step in steps if step.on == "fpga") * CLOCK_HZ / 1e9


def test_a_whole_frame_costs_what_was_measured(profile):
    steps = profile.lower([profile.job("ped", "fff", Regions(REFERENCE_SIZE))])
    assert priced_cycles(steps) == pytest.approx(MEASURED["ml605"].timing.hits.cycles, rel=2e-4)


@pytest.mark.parametrize(
    ("first", "further"),
    [
        (SMALL, LARGE),
        pytest.param(LARGE, SMALL, marks=pytest.mark.slow),
        pytest.param(MIDDLING, MIDDLING, marks=pytest.mark.slow),
        pytest.param(MIDDLING, None, marks=pytest.mark.slow),
    ],
)
def test_a_region_and_a_further_scan_cost_their_cycles(profile, first, further):
    count, first = counter(load_design(), REFERENCE_SIZE), spot(profile, *first)
    whole = profile.job("car", "fff", Regions(REFERENCE_SIZE))
    further = spot(profile, *further) if further else whole
    alone, both = count(first.levels), count(first.levels, further.levels)
    assert priced_cycles(profile.lower([first])) == pytest.approx(alone, rel=0.03)
    assert priced_cycles(profile.lower([further], [first])) == pytest.approx(both - alone, rel=0.03)


def test_a_frame_is_sent_once_whether_its_jobs_come_together_or_in_turn(profile):
    first, further = spot(profile, *SMALL), spot(profile, *LARGE)
    together, (scan,) = profile.lower([first, further]), profile.lower([further], [first])
    assert together[-1] == scan._replace(after=(0, 1))
    elsewhere = profile.job("car", "ccc", Regions(REFERENCE_SIZE))
    assert profile.lower([further], [elsewhere]) == profile.lower([further])


@pytest.mark.slow
@pytest.mark.parametrize(("zoom", "padding"), [(2, 0), (0.8, 12), (0.45, 0)])
def test_the_model_holds_for_a_core_that_is_slower_than_its_scaler(zoom, padding):
    design, size = load_design("ecp5"), (200, 180)
    crop = (30, 20, round(75 / zoom), round(70 / zoom))
    levels = tuple(pyramid(crop, (64, 56), None, padding, zoom))
    arrival = size[0] * size[1] * CLOCK_HZ / LINK_BYTES_PER_S
    modelled = arrival + sum(scan_cycles(levels, 1, sent) for sent in (size, None))
    assert modelled == pytest.approx(counter(design, size)(levels, levels), rel=0.03)
