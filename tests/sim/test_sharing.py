"""Neither the memo nor threads change a result."""

import json
import shutil
import time
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import islice

import pytest

from codesign import CreditPolicy
from codesign.core.frames import SourceFrame
from codesign.core.jit import has_cached_kernels
from codesign.core.paths import shipped
from codesign.detectors import hog
from codesign.detectors.network import Network
from codesign.footage.generate import street_clip
from codesign.footage.recipe import read_recipe
from codesign.motion.mog2 import CpuSegmenter
from codesign.runtime import loop
from codesign.runtime.options import RunOptions
from codesign.runtime.run import Run
from codesign.runtime.setup import Setup
from codesign.sim import ahead, compiling, eager, recalling
from codesign.sim.ahead import next_on_timetable
from codesign.sim.recalling import PartedWaysError
from codesign.sim.replay import replay
from codesign.traces.picture import resize


@pytest.fixture(scope="module")
def shaking():
    """Two clips, of which the second continues the first."""
    whole = street_clip(read_recipe("busy", 0.1), seed=2)

    def part(first):
        sources = [
            SourceFrame(index, index / 25, partial(resize, source.render(whole.size)))
            for index, source in enumerate(islice(whole.frames(), first, first + 40))
        ]
        frames = partial(iter, sources)
        return replace(whole, name=str(first), frame_count=40, duration_s=1.6, frames=frames)

    return [part(60), part(100)]


def run(platform="paper", policy="auto", **options):
    options.setdefault("settings", {"frame_mpixel": 0.1})
    return Run(Setup(RunOptions.of(platform=platform, policy=policy, **options)))


def frames(run):
    return [frame for log in run.logs for frame in log.frames()]


def counting(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or real(*given))
    return calls


def replayed(clips, *given, threads=1, follows=False, **options):
    replay(played := run(*given, **options), clips, threads=threads, follows=follows)
    return frames(played)


def test_runs_get_from_the_memo_what_they_compute_without_it(shaking, monkeypatch, tmp_path):
    points = [
        {},
        {"policy": "speed"},
        {"policy": "eco"},
        {"platform": "ml605", "set": {"design.bits.weight": 4}},
        {"platform": "ml605"},
        {"set": {"settings.detection.threshold": -0.7}},
        {"set": {"settings.motion.min_area_px": 20}},
    ]
    shared = []
    for point in points:
        try:
            shared.append(replayed(shaking, follows=True, **point))
        except PartedWaysError:
            shared.append(replayed(shaking, **point))
    for number, point in enumerate(points):
        monkeypatch.setenv("CODESIGN_MEMO", str(tmp_path / str(number)))
        assert replayed(shaking, **point) == shared[number], point


def test_a_run_that_takes_the_same_frames_neither_scans_nor_segments(shaking, monkeypatch):
    first = replayed(shaking, alarm_after=60)
    scans = counting(monkeypatch, hog, "scan_together")
    segmented = counting(monkeypatch, CpuSegmenter, "mask")
    assert replayed(shaking, alarm_after=90, follows=True) == first
    assert not scans and not segmented
    others = [source for source in shaking[0].frames() if source.index != first[9].number]
    with pytest.raises(PartedWaysError):
        replayed([replace(shaking[0], frames=lambda: iter(others))], follows=True)


def test_implementations_with_the_same_arithmetic_share_their_scans(shaking, monkeypatch):
    no_fff = {"design.store.width_px": 16, "design.store.height_px": 16}
    first = replayed(shaking[:1], "ml605", "power", settings="paper", set=no_fff)
    scans = counting(monkeypatch, hog, "scan_together")
    second = replayed(shaking[:1], "ml605", "speed", settings="paper", set=no_fff)
    assert first[0].mapping != second[0].mapping
    assert not scans


@pytest.mark.parametrize("point", [{}, {"policy": "eco"}, {"together": True}])
def test_any_number_of_threads_gives_the_same_frames(shaking, point, monkeypatch, tmp_path):
    alone = replayed(shaking, **point)
    for threads in (2, 5):
        monkeypatch.setenv("CODESIGN_MEMO", str(tmp_path / str(threads)))
        assert replayed(shaking, threads=threads, **point) == alone


class Timetable(CreditPolicy):
    def wake_s(self, view):
        return -(-view.time_s // 0.16) * 0.16


@pytest.mark.parametrize(
    ("policy", "least", "lates"), [("auto", 10, [1]), (Timetable, 8, [1, 2, 3])]
)
def test_frames_are_scaled_and_searched_ahead(shaking, monkeypatch, policy, least, lates):
    def at_once(task, threads=2):
        (future := Future()).set_result(task())
        return future

    monkeypatch.setattr(ahead, "in_background", at_once)
    monkeypatch.setattr(eager, "in_background", at_once)
    late = counting(monkeypatch, loop, "working_frame")
    early = counting(monkeypatch, eager, "awaited")
    assert (count := len(replayed(shaking[:1], "paper", policy, threads=2))) > least
    assert len(late) in lates
    assert len(early) > count / 2


def test_another_model_or_other_code_recalls_nothing(shaking, monkeypatch, tmp_path):
    model = json.loads((shipped("models/detectors") / "car.json").read_text())
    model["views"][0]["bias"] += 1
    (tmp_path / "car.json").write_text(json.dumps(model))
    shutil.copy(shipped("models/detectors/net.onnx"), net := tmp_path / "net.onnx")
    brief = [replace(shaking[0], frames=lambda: islice(shaking[0].frames(), 1))]
    scans = counting(monkeypatch, hog, "scan_together")
    looks = counting(monkeypatch, Network, "run")

    def computes(calls, **options):
        before = len(calls)
        replayed(brief, **options)
        return len(calls) > before

    assert [computes(scans), computes(scans)] == [True, False]
    assert computes(scans, models={"car": tmp_path / "car.json"})
    assert [computes(looks, models={"car": net}) for _ in range(2)] == [True, False]
    loaded = run(models={"car": net})
    net.write_bytes(net.read_bytes() + b"\x32\x01x")  # a doc_string
    assert loaded.setup.detectors.digests != run(models={"car": net}).setup.detectors.digests
    assert computes(looks, models={"car": net})
    monkeypatch.setattr(recalling, "software", lambda: b"newer")
    assert computes(scans)


def test_the_helper_compiles_the_kernels_that_runs_use(monkeypatch):
    scans = counting(monkeypatch, compiling, "group")
    compiling.use_kernels()
    assert len(scans) == 2
    assert has_cached_kernels()


def test_a_timetable_outlasts_a_frame_between_its_times():
    assert next_on_timetable([1, 2, 3, 3.1]) == pytest.approx(4, abs=0.01)
    assert next_on_timetable([1, 2, 3, 3.1, 4]) == pytest.approx(5, abs=0.01)


@pytest.mark.parametrize("room", [0, 3, 48])
def test_a_fault_in_decoding_comes_after_every_frame_before_it(room):
    def damaged():
        yield from (SourceFrame(index, index / 25, None) for index in range(20))
        raise OSError("damaged")

    decoding, seen = ahead.Decoding(damaged(), room, 2), []
    with pytest.raises(OSError, match="damaged"):
        for source in decoding:
            seen.append(source.index)
            decoding.refill()
            time.sleep(0.001 * (source.index % 3))
    assert seen == list(range(20))
