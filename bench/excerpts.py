"""Real footage, cut or looped and set to a frame rate without coding it again."""

import os
from dataclasses import replace
from itertools import chain, dropwhile, islice
from pathlib import Path

from codesign.deploy.recording import until
from codesign.traces.reader import open_coded
from codesign.traces.writer import write_trace

VTEST = "pets2009_s2l1/vtest.avi"
ALBERT = "tfl_day/albert_embankment_0930-1745.mp4"
TOTTENHAM = "tfl_day/tottenham_hale_1000-1255.mp4"


def excerpt(name, path, first_frame, frames, rate_hz=25, truth=None):
    """Write a trace from the first keyframe at or after `first_frame`, going round if need be."""
    ((clip, coded),) = open_coded(Path(os.environ["CODESIGN_DATA"]) / name)
    own_hz = clip.frame_count / clip.duration_s

    def lap(number):
        for packet in coded.packets():
            yield packet._replace(time_s=round(packet.time_s * own_hz) + number * clip.frame_count)

    def packets():
        laps = chain.from_iterable(map(lap, range(2 + (first_frame + frames) // clip.frame_count)))
        start = None
        for packet in dropwhile(lambda p: not p.keyframe, islice(laps, first_frame, None)):
            start = packet.time_s if start is None else start
            yield packet._replace(time_s=(packet.time_s - start) / rate_hz)

    write_trace(
        path,
        [
            (
                replace(clip, truth=truth),
                until(replace(coded, packets=packets), (frames - 1) / rate_hz),
            )
        ],
    )
    return path
