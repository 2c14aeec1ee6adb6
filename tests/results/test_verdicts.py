import re
from base64 import b64decode
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from codesign.core.drawing import RED
from codesign.core.frames import SourceFrame, decode_image, read_image
from codesign.results import published
from codesign.results.report import run_section
from codesign.results.summary import summarise
from codesign.results.verdicts import verdicts
from codesign.results.video import TIMED, write_video
from codesign.runtime.log import FrameRecord, TrackRecord
from codesign.runtime.options import RunOptions
from codesign.runtime.run import Run
from codesign.runtime.setup import Setup
from codesign.scene.events import Event
from codesign.scene.parked import Standing
from codesign.scene.zones import ZONE_COLOUR
from codesign.traces.camera import Area, Camera, Zone
from codesign.traces.clip import Clip, TrueEvent
from tests import paper
from tests.traces.videos import number, picture

SIZE = 320, 240
BOX, ELSEWHERE = (100, 50, 60, 40), (10, 50, 60, 40)
STOP = TrueEvent(10, 110, "parked", BOX)
AROUND = [(80, 30), (200, 30), (200, 110), (80, 110)]
MAPPING = {"ped": "ggg", "car": "gfg", "motion": "g"}


def logged(truth=(STOP,), events=(), seen=None, times_s=range(0, 120, 2), camera=None, **options):
    """Return a run whose log is made up. `seen` gives more fields of the frame at each time."""
    frames = [SourceFrame(n, n, lambda size, n=n: picture(n, size)) for n in range(120)]
    clip = Clip("north", SIZE, 1, 120, 120, frames.__iter__, camera=camera, truth=truth)
    run = Run(Setup(RunOptions.of(set={"settings.frame_mpixel": 0.0768}, **options)))
    ledger, _ = run.begin([clip])
    (log,) = run.logs
    for time_s in times_s:
        record = FrameRecord(time_s, time_s, 0.5, 30, MAPPING, {}, False, 0, [], [])
        log.add(record._replace(**seen(time_s) if seen else {}))
    log.events += events
    log.frames_arrived = 120
    ledger.close(120, 0)
    return run


def standing(limit_s=60, confirmed=True, box=BOX, since_s=10):
    def seen(time_s):
        return {
            "stops": [Standing(box, time_s - since_s, limit_s, confirmed, False)]
            * (time_s > since_s)
        }

    return seen


def alarm(alarm_s, box=BOX, kind="parked"):
    return Event(kind, 10, alarm_s, box, cv2.imencode(".jpg", picture(0))[1].tobytes())


WRONG_WAY = (replace(STOP, kind="wrong_way"),)


@pytest.mark.parametrize(
    ("lost", "how"),
    [
        ("not looked at", {"times_s": [0, 90]}),
        ("not looked at", {"times_s": [12, 20, 90]}),
        ("not looked at", {"times_s": [20, 40, 60, 85], "seen": standing()}),
        ("not found", {}),
        ("not found", {"seen": standing(box=ELSEWHERE)}),
        ("not found", {"seen": standing(since_s=40), "truth": (replace(STOP, box=None),)}),
        ("not found", {"seen": standing(None, False, box=(80, 30, 120, 100))}),
        ("not confirmed", {"seen": standing(None, False)}),
        ("judged a queue", {"seen": standing(90), "events": [alarm(100)]}),
        ("allowed there", {"seen": standing(None)}),
        ("allowed there", {"camera": Camera(masks=[Area(points=AROUND)])}),
        ("allowed there", {"camera": Camera(zones=[Zone(points=[(0, 0), (9, 0), (0, 9)])])}),
        ("timed short", {"seen": standing(since_s=55)}),
        ("alarmed late", {"seen": standing(since_s=30), "events": [alarm(90)]}),
        ("alarmed early", {"events": [alarm(40)]}),
        ("boxed wrongly", {"events": [alarm(70, (100, 50, 15, 40))]}),
        ("not found", {"truth": WRONG_WAY}),
        (
            "judged usual",
            {"truth": WRONG_WAY, "seen": lambda _: {"tracks": [TrackRecord(1, "car", BOX)]}},
        ),
    ],
)
def test_a_miss_says_where_it_was_lost(lost, how):
    assert [miss.lost for miss in verdicts(logged(**how)).misses] == [lost]


def test_each_alarm_has_the_verdict_that_the_score_counts():
    short = TrueEvent(10, 65, "parked", ELSEWHERE)
    events = [alarm(75), alarm(71), alarm(64, ELSEWHERE), alarm(20, kind="presence")]
    run = logged((STOP, short), events)
    assert verdicts(run) == (["false", "true", "not due", "not scored"], [])
    score = summarise(run)["score"]
    assert [score[key] for key in ("tp", "fp", "fn", "unscored")] == [1, 1, 0, 1]
    assert "2: parked<td>true" in run_section(run, summarise(run))
    assert verdicts(logged(None, events)).alarms == [""] * 4


def continued(events):
    """Return a run of two clips, with a stop from 40 s before their join that each labels."""
    run = logged((TrueEvent(80, 120, box=BOX),))
    later = replace(run.logs[0].clip, name="later", truth=(TrueEvent(0, 100, box=BOX),))
    run.start_shift([later]).close(120, 0)
    log = run.add_clip(later, 0)
    log.starts_s, log.events = 120, events
    return run


def test_verdicts_agree_with_the_score_where_a_stop_outlasts_its_clip():
    run = continued([replace(alarm(21), start_s=-40)])
    assert [summarise(run)["score"][key] for key in ("tp", "fp", "fn")] == [1, 0, 0]
    assert verdicts(run) == (["true"], [])
    said, (miss,) = verdicts(continued([replace(alarm(60), start_s=-40)]))
    assert said == ["false"]
    assert (miss.clip.name, miss.due_s, miss.lost) == ("later", 20, "alarmed late")


@pytest.mark.parametrize("box", [BOX, None])
def test_an_alarm_is_due_at_its_zones_limit(box):
    camera, truth = (
        Camera(zones=[Zone(points=AROUND, alarm_after_s=20)]),
        (TrueEvent(10, 45, box=box),),
    )
    score = summarise(logged(truth, [alarm(31)], camera=camera))["score"]
    assert (score["tp"], score["fp"], score["delay_s"]) == (1, 0, 1)
    assert [miss.due_s for miss in verdicts(logged(truth, camera=camera)).misses] == [30]


def has_colour(pixels, colour):
    return np.abs(pixels.astype(int) - colour).max(axis=-1).min() < 45


def test_a_miss_is_pictured_when_its_alarm_was_due():
    run = logged((STOP, TrueEvent(40, 119, "parked", ELSEWHERE)))
    section = run_section(run, summarise(run))
    found = re.findall(r'alt="Miss \d" src="data:image/jpeg;base64,([^"]*)"', section)
    first, second = (decode_image(b64decode(jpeg), "") for jpeg in found)
    assert (number(first), number(second)) == (70, 100)
    assert has_colour(first[130:140, 200], RED) and not has_colour(second[130:140, 200], RED)


def test_zones_and_stops_are_drawn_and_zones_follow_a_knock(tmp_path):
    from codesign.results.pictures import draw_scene

    def seen(time_s):
        return standing()(time_s) | {"zones_at": (80 + 20 * (time_s >= 50), 30)}

    run = logged(seen=seen, camera=Camera(zones=[Zone(points=AROUND)]))
    write_video(run, run.logs[0], tmp_path / "a.mp4")
    with av.open(tmp_path / "a.mp4") as video:
        frames = [frame.to_ndarray(format="bgr24") for frame in video.decode()]
    for time_s, edge, has_stop in (5, 200, False), (40, 200, True), (60, 220, True):
        edges = [
            x for x in (200, 220) if has_colour(frames[time_s][70, x - 3 : x + 3], ZONE_COLOUR)
        ]
        assert edges == [edge]
        assert has_colour(frames[time_s][34:48, 100:130], TIMED) == has_stop
    draw_scene(run, run.logs[0].clip, tmp_path / "scene.png")
    assert has_colour(read_image(tmp_path / "scene.png")[:550, :700], ZONE_COLOUR)


def test_the_papers_values_stand_beside_ours():
    run = logged(events=[alarm(25)], settings="paper", policy="speed", alarm_after=15)
    section = run_section(run, summarise(run))
    for time_ms, watts, *_ in paper.PED["ggg"], paper.CAR["gfg"], paper.MOTION:
        assert f"{time_ms} ({time_ms})<td class=number>{watts} ({watts})" in section
    assert all(
        words in section for words in ("1.000 (0.381)", "50.0 (59.5)", "60.0 (72.8)", "i-LIDS")
    )
    other = logged(platform="zynq")
    assert "i-LIDS" not in run_section(other, summarise(other))


def test_the_papers_f1_follows_from_its_precision_and_recall():
    for p, r, *scores in published._TABLE_3.values():
        assert scores == pytest.approx(
            [(a + 1) * r * p / (r + a * p) for a in (0.55, 60)], abs=1e-3
        )
