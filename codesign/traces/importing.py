"""Making a trace from a user's footage."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

from codesign.core.errors import InputError
from codesign.core.files import read_text
from codesign.core.paths import StrPath
from codesign.traces.camera import read_cameras
from codesign.traces.clip import Clip, retimed
from codesign.traces.coding import encode
from codesign.traces.limits import MAX_CLIPS
from codesign.traces.reader import has_timestamps, open_coded
from codesign.traces.timing import check_rate
from codesign.traces.truth import is_ilids, with_truth
from codesign.traces.writer import Progress, check_output, write_trace

log = logging.getLogger(__name__)

_ILIDS_SIZE = 720, 576
_ILIDS_PIXEL_ASPECT = 16 / 15
"""i-LIDS video is 4:3, though its headers give this ratio upside down."""


def import_trace(
    sources: Sequence[StrPath],
    path: StrPath,
    truth: StrPath | None = None,
    camera: StrPath | None = None,
    tags: Iterable[str] = (),
    rate_hz: float | None = None,
    pixel_aspect: float | None = None,
    progress: Progress | None = None,
) -> None:
    """Write videos, folders of frames and the clips of other traces as one trace.

    `rate_hz` is the frame rate of folders and bare streams.
    `pixel_aspect` overrides what the sources say, for squeezed video that is not marked so.
    """
    check_output(path, [*sources, *filter(None, [truth, camera])])
    if len(sources) > MAX_CLIPS:
        raise InputError(f"{len(sources):,} sources were given, and the limit is {MAX_CLIPS:,}")
    if rate_hz is not None:
        check_rate(rate_hz)
    opened = [pair for source in sources for pair in open_coded(source, rate_hz)]
    if rate_hz is not None:
        _check_rate_is_used(sources)
    clips = [clip for clip, _ in opened]
    if truth and is_ilids(read_text(truth)):
        clips = list(map(_shaped_as_ilids, clips))
    if pixel_aspect is not None:
        clips = [replace(clip, pixel_aspect=pixel_aspect) for clip in clips]
    if truth:
        clips = _labelled(clips, truth)
    if camera:
        cameras = read_cameras(camera, {clip.name: clip.size for clip in clips})
        clips = [replace(clip, camera=cameras[clip.name]) for clip in clips]
    # Commas separate tags, because they separate the names that select clips.
    added = [word.strip() for tag in tags for word in tag.split(",") if word.strip()]
    clips = [replace(clip, tags=tuple(dict.fromkeys([*clip.tags, *added]))) for clip in clips]
    videos = [video or encode(clip) for clip, video in opened]
    write_trace(path, list(zip(clips, videos, strict=True)), progress)


def _check_rate_is_used(sources: Sequence[StrPath]) -> None:
    timed = list(filter(has_timestamps, sources))
    if len(timed) == len(sources):
        raise InputError(
            f"{timed[0]} has its own timestamps, and --fps is only for folders and bare streams"
        )
    for source in timed:
        log.warning("%s has its own timestamps, so --fps is not used for it", source)


def _shaped_as_ilids(clip: Clip) -> Clip:
    # PAL's pixels are wider than they are high, so a header that says so is believed.
    misstated = clip.size == _ILIDS_SIZE and clip.pixel_aspect <= 1
    return replace(clip, pixel_aspect=_ILIDS_PIXEL_ASPECT) if misstated else clip


def _labelled(clips: Sequence[Clip], truth: StrPath) -> list[Clip]:
    """Return the clips with the truth in a file, whose times are clock times."""
    by_clock = [replace(clip, duration_s=clip.gaps.clock_s(clip.duration_s)) for clip in clips]
    return [
        replace(found, duration_s=clip.duration_s, truth=retimed(found.truth, clip.gaps.footage_s))
        for clip, found in zip(clips, with_truth(by_clock, truth), strict=True)
    ]
