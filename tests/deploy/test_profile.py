"""`codesign profile`. How well it predicts a run is measured by bench/deploy.py."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import codesign
from codesign.core.frames import Frame
from codesign.core.pyramid import Level
from codesign.deploy.machine import Timing
from codesign.deploy.profiling.regression import SHARED, host_times, job_times
from codesign.deploy.profiling.trials import REPEATS, Trials
from codesign.detectors.interface import Backend, Regions
from codesign.mapper.policies import Policy
from codesign.platforms.file import load_platform
from codesign.platforms.jobs import Job
from codesign.runtime.options import RunOptions
from codesign.runtime.setup import Setup


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["ccc", "net"])
def test_regression_recovers_the_prices_by_which_the_simulator_charged(seed, name):
    def step(part):
        return times[part] | {"name": part or "all", "on": "cpu", "origin": "assumed"}

    rng = np.random.default_rng(seed)
    times = {
        part: dict(zip(("fixed_ms", "ms", "level_ms"), rng.uniform(0.1, 9, 3), strict=True))
        for part in ("ped", "car", SHARED)
    }
    if name == "net":  # one pass finds both
        times = dict.fromkeys(("ped", "car"), times["ped"])
    tasks = {
        task: {name: {"steps": [step(part) for part in (SHARED, task) if part in times]}}
        for task in ("ped", "car")
    }
    file = {"share_steps": True, "processors": {"cpu": {"origin": "assumed"}}, "tasks": tasks}
    options = RunOptions.of(platform=file)
    profile, timings = Setup(options).profile(), []
    for wanted in [["ped"], ["car"], ["ped", "car"]] * 5:
        size = tuple(rng.integers(100, 900, 2).tolist())
        levels = (Level((0, 0, *size), *size),) * int(rng.integers(1, 20))
        jobs = tuple(Job(task, name, Regions(size), levels) for task in wanted)
        timings.append(Timing(jobs, profile.price(jobs).time_ms))
    found = job_times(timings, name, {task: ways[name] for task, ways in profile.ways.items()})
    assert found == {part: pytest.approx(each, abs=1e-3) for part, each in times.items()}


def test_each_trial_has_a_frame_that_the_fpga_has_not_stored():
    def attempt(kinds, frame, work):
        greys.append(frame.grey)
        return []

    greys, setup = [], Setup(RunOptions.of(platform="ml605"))
    frame = Frame(0, 0.0, np.zeros((150, 200, 3), np.uint8), np.zeros((150, 200), np.uint8))
    hardware = SimpleNamespace(attempt=attempt, backend=Backend(None, None)), None
    trials = Trials(setup.planner((200, 150)), setup.settings.motion, hardware, frame)
    trials.time_ms(trials.full_load("fff", ["ped"]))
    assert len(greys) > REPEATS and not any(map(np.array_equal, greys, greys[1:]))


def test_host_work_is_priced_by_its_count_where_that_varies():
    timings = [Timing("track", 2 + 0.5 * n, n) for n in range(4)]
    timings += [Timing("decode", ms, 1) for ms in (1, 2, 6)]
    assert host_times(timings, "track") == {"fixed_ms": 2, "ms": 0.5}
    assert host_times(timings, "decode") == {"fixed_ms": 3}
    assert host_times(timings, "decode", share=2) == {"fixed_ms": 1, "ms": 2}


@pytest.mark.parametrize(("colours", "extra_modes"), [(1, 0), (2, 0.5)])
def test_a_restless_picture_is_charged_for_its_modes(tmp_path, options, colours, extra_modes):
    def draw(number, size):
        """Stripes, which may change places: then every other frame matches the second mode."""
        picture = np.full((*size[::-1], 3), 40, np.uint8)
        picture[:, number % colours :: 2] = 200
        return picture

    (folder := tmp_path / "frames").mkdir()
    for number in range(12):
        cv2.imwrite(folder / f"{number:02}.png", draw(number, (200, 150)))
    price = {"name": "mixture", "on": "cpu", "ms": 2, "watts": 1, "origin": "assumed"}
    changes = {"platform.host.mixture": price, "settings.motion.restart_when_void": False}
    spans = {}
    for name in "c", "g":
        policy = type(
            "Only", (Policy,), {"survey": lambda _, v, n=name: [v.planner.whole_frame("motion", n)]}
        )
        (log,) = codesign.simulate(folder, policy=policy, set=changes, **options).run.logs
        spans[name] = [s.duration_ns for f in log.frames() for s in f.spans if s.name == "mixture"]
    assert np.mean(spans["c"][4:]) / 2e6 == pytest.approx(extra_modes, abs=0.1)
    assert max(spans["g"]) == 1


def test_a_profile_with_no_meter_gives_times_and_no_watts(cli, refusal, numbered, options):
    small = "--settings", options["settings"]
    for _ in range(2):  # a profile may replace an earlier one
        printed = cli("profile", "-o", "h.toml", "--source", numbered, "--duration", 0.2, *small)
    assert "unknown" in printed.stdout
    file = load_platform("h.toml")
    assert {(price.origin, price.watts) for price in file.prices} == {("measured", None)}
    assert file.processors["cpu"].idle_w is None and file.host["stream"].ms > 0
    simulated = cli("simulate", "--trace", numbered, "--platform", "h.toml", "--json", *small)
    summary = json.loads(simulated.stdout)
    assert {"decode", "track"} < {stage["name"] for stage in summary["energy"]["stages"]}
    assert (summary["power"]["mean_w"], summary["ranked"]) == (None, False)

    deploy = "deploy", "--board", "none", "--source", numbered, "--platform", "h.toml", *small
    summary = json.loads(cli(*deploy, "--duration", 0.2, "--json").stdout)
    assert (summary["power"]["mean_w"], summary["ranked"]) == (None, False)
    assert summary["power"]["origin"] == {"cpu": "unknown"}
    assert "--max-watts needs watts" in refusal(*deploy, "--max-watts", 200)


def test_a_profile_replaces_no_other_file(refusal, tmp_path, numbered):
    (tmp_path / "mine.toml").write_text("version = 1\n")
    assert "is not a profile" in refusal("profile", "-o", "mine.toml", "--source", numbered)
