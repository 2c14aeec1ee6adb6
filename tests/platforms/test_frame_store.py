"""`fff` is offered for frames that its design can store, and pays for sending each one once."""

import cv2
import numpy as np
import pytest

import codesign
from codesign.detectors.interface import Regions
from codesign.devices.design import load_design
from codesign.mapper.policies import Policy
from codesign.platforms.jobs import REFERENCE_SIZE
from codesign.runtime.options import RunOptions
from codesign.runtime.setup import Setup

ON_CHIP = [
    {"name": "send the frame", "on": "bus", "frame_ms": 2, "fixed_ms": 0.5, "origin": "assumed"},
    {"name": "scan", "on": "fpga", "ms": 5, "origin": "assumed"},
]
ON_CPU = [{"name": "scan", "on": "cpu", "ms": 50, "origin": "assumed"}]
STORE = {"width_px": 770, "height_px": 578}


def profile(size=REFERENCE_SIZE, store=STORE):
    ways = {"fff": {"steps": ON_CHIP}, "ccc": {"steps": ON_CPU}}
    platform = {
        "share_steps": True,
        "processors": {kind: {"origin": "assumed"} for kind in ("cpu", "fpga")},
        "links": {"bus": {"between": ["cpu", "fpga"]}},
        "tasks": {"ped": ways, "car": ways},
        "design": load_design().model_dump() | {"version": 2, "store": store},
    }
    return Setup(RunOptions.of(platform=platform)).profile(size)


@pytest.mark.parametrize(
    ("size", "store", "reason"),
    [
        ((800, 600), STORE, "800 x 600 px, and the FPGA design stores the area of 770 x 578"),
        ((576, 900), STORE, "576 x 900 px"),
        ((64, 128), None, "no frame store"),
    ],
)
def test_frames_that_cannot_be_stored_take_another_way(size, store, reason):
    offered = profile(size, store)
    assert list(offered.ways["ped"]) == ["ccc"] and reason in offered.refusals[0]


@pytest.mark.parametrize("platform", ["ml605", "kv260"])
@pytest.mark.parametrize("size", [(890, 500), (500, 890), (738, 603), (817, 545), (667, 667)])
def test_a_working_frame_of_any_shape_is_stored(platform, size):
    assert "fff" in Setup(RunOptions.of(platform=platform)).profile(size).ways["car"]


@pytest.mark.parametrize(("size", "send_ms"), [(REFERENCE_SIZE, 2.5), ((385, 289), 1)])
def test_all_jobs_share_one_upload_of_the_whole_frame(size, send_ms):
    offered = profile(size)
    jobs = [
        offered.job("ped", "fff", Regions(size, "spots", ((10, 10, 40, 90),))),
        offered.job("car", "fff", Regions(size, "spots", ((200, 100, 60, 40),))),
    ]
    send, *scans = offered.lower(jobs)
    assert send.duration_ns == 1e6 * send_ms
    assert [(step.on, step.after) for step in scans] == [("fpga", (0,))] * 2


def test_a_run_sends_a_frame_once_for_its_survey_and_its_focus(tmp_path):
    class Twice(Policy):
        def survey(self, view):
            return [view.planner.whole_frame("ped", "fff")]

        def focus(self, view, moving):
            return [view.planner.spots("car", "fff", [(20, 20, 60, 40)])]

    (folder := tmp_path / "frames").mkdir()
    for number in range(3):
        picture = np.random.default_rng(0).integers(0, 256, (150, 200), np.uint8)
        cv2.imwrite(folder / f"{number}.png", picture)
    result = codesign.simulate(folder, "ml605", Twice, settings={"frame_mpixel": 0.05})
    names = [[span.name for span in frame.spans] for frame in result.run.logs[0].frames()]
    counted = "store the frame", "scale, histogram and classify"
    assert {tuple(map(each.count, counted)) for each in names} == {(1, 2)}


def test_its_scores_are_those_of_scaling_on_the_cpu():
    image = np.random.default_rng(0).integers(0, 256, (150, 100), np.uint8)
    ours, theirs = (codesign.Detector("ped", i, threshold=-9).detect(image) for i in ("fff", "cff"))
    assert len(ours.scores)
    np.testing.assert_equal(tuple(ours), tuple(theirs))


def test_evaluate_refuses_a_design_with_no_store(refusal):
    assert "no frame store" in refusal(
        "evaluate", ".", "--object=ped", "--impl=fff", "--design=paper"
    )
