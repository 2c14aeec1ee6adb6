"""Ground truth, from a CSV table or an i-LIDS index."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import get_args
from xml.etree import ElementTree

from codesign.core.errors import InputError, unknown
from codesign.core.files import read_text
from codesign.core.paths import StrPath
from codesign.core.records import parse_xml
from codesign.core.tables import NUMBER, Row, find_table, plain_title, to_number
from codesign.traces.clip import Clip, EventKind, TrueEvent
from codesign.traces.limits import MAX_TRUE_EVENTS
from codesign.traces.names import name_key
from codesign.traces.truth_boxes import box_columns, looks_like_box, to_box

log = logging.getLogger(__name__)

ILIDS_ALARM_AFTER_S = 60.0
"""An i-LIDS alarm starts this long after the vehicle stopped."""

_TIMES = ("start_s", "end_s")
_KINDS: dict[EventKind, str] = {
    "parked": "(illegal(ly)?)?(parked|parking)|stop(ped)?",
    "wrong_way": "wrongway(driver|driving)?",
    "presence": "presence",
}
_VEHICLE = re.compile("(vehicle|car|van|lorry|truck|bus|coach|taxi)$")
_KIND_TITLE = re.compile(
    "(kind|type|label|class|category|event|anomaly|incident|violation|alarm|behaviou?r|action"
    "|activity|parked|wrongway|presence)+(name|id)?s?"
)
_CLIP_TITLE = re.compile("(clip|video|file|camera|sequence|recording)+(name|id|path)?")
_WHOLE_MINUTES = re.compile(r"\d+:\d\d:00")
_CLOCK = re.compile(r"(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]\d(?:\.\d+)?)")


def with_truth(clips: Sequence[Clip], path: StrPath) -> list[Clip]:
    """Return `clips` with the truth in a file, and with the tags that an i-LIDS index gives."""
    text = read_text(path)
    read = _from_ilids if is_ilids(text) else _from_csv
    try:
        labelled = read(clips, text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if (count := sum(len(clip.truth or ()) for clip in labelled)) > MAX_TRUE_EVENTS:
        raise InputError(f"{path} has {count:,} events, and the limit is {MAX_TRUE_EVENTS:,}")
    return labelled


def is_ilids(text: str) -> bool:
    return text.lstrip().startswith("<")


def _from_ilids(clips: Sequence[Clip], text: str) -> list[Clip]:
    root = parse_xml(text)
    entries: dict[str, list[ElementTree.Element]] = {}
    for entry in root.iter("clip"):
        # The index names each clip's .qtl playlist, where the video is a .mov.
        name = PureWindowsPath(entry.findtext("filename", "")).stem
        entries.setdefault(name_key(name), []).append(entry)
    labelled = []
    for clip in clips:
        found = entries.get(name_key(clip.name), [])
        if len(found) != 1:
            raise InputError(f"{len(found) or 'no'} <clip> entries are named {clip.name!r}")
        events = [_ilids_event(alarm, clip) for alarm in found[0].iter("alarm")]
        tags = [tag.text for tag in found[0].iter("timeofday") if tag.text]
        labelled.append(_labelled(replace(clip, tags=(*clip.tags, *tags)), events))
    return labelled


def _ilids_event(alarm: ElementTree.Element, clip: Clip) -> TrueEvent:
    alarm_s, length_s = (
        _seconds(alarm.findtext(name.lower(), ""), f"{name} of an alarm in {clip.name}")
        for name in ("StartTime", "AlarmDuration")
    )
    return _checked(TrueEvent(alarm_s - ILIDS_ALARM_AFTER_S, alarm_s + length_s), clip)


def _from_csv(clips: Sequence[Clip], text: str) -> list[Clip]:
    if not (table := find_table(text, lambda names: {*_TIMES} <= {*names}, _column)):
        raise InputError("no row names the columns start_s and end_s")
    header, rows, decimal_comma = table
    by_key = {name_key(clip.name): clip for clip in clips}
    cells = {name: {row[name] for row in rows.values()} - {""} for name in header if name}
    clip_column, boxes = _clip_column(cells, by_key), box_columns(list(cells))
    numeric = [*_TIMES, *boxes.values()]
    others = {name: cells[name] for name in cells if name not in (clip_column, *numeric)}
    kinds = _kind_columns(others)
    if repeated := [name for name in (clip_column, *numeric, *kinds) if header.count(name) > 1]:
        raise InputError(f"two columns are named {repeated[0]}")
    unused = [name for name in others if others[name] and name not in kinds]
    if len(boxes) < 4 and (doubtful := list(filter(looks_like_box, unused))):
        raise InputError(f"the column {doubtful[0]} is not understood: give a box as x, y, w and h")
    clocks = [cell for name in _TIMES for cell in cells[name] if cell.count(":") == 2]
    all_whole = all(map(_WHOLE_MINUTES.fullmatch, clocks))

    lines: dict[str, dict[TrueEvent, int]] = {clip.name: {} for clip in clips}
    for line, row in rows.items():
        if decimal_comma:
            row |= {name: row[name].replace(",", ".") for name in numeric}
        try:
            clip = _named_clip(row.get(clip_column, ""), by_key)
            measures = {key: to_number(row[name], name) for key, name in boxes.items() if row[name]}
            times_s = _times_s(row, clip, all_whole)
            event = TrueEvent(*times_s, _row_kind(row, kinds), to_box(measures, clip.size))
            first = lines[clip.name].setdefault(_checked(event, clip), line)
            if not event.box and any(rows[first][name] != row[name] for name in unused):
                raise InputError(f"it repeats the event on line {first}: delete it, or add boxes")
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
    for events in lines.values():
        _check_apart(events)
    if unused:
        log.warning("These columns of the truth are not used: %s.", ", ".join(unused))
    if clocks and all_whole:
        log.warning("Times in the truth such as %s are read as HH:MM:SS.", max(clocks))
    return [_labelled(clip, list(lines[clip.name])) for clip in clips]


def _column(title: str) -> str:
    name = plain_title(title)
    return {"starts": "start_s", "ends": "end_s"}.get(name, name)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _clip_column(cells: Mapping[str, set[str]], by_key: Mapping[str, Clip]) -> str:
    """Return `clip`, or a column such as `video` that names a clip or tells several apart."""
    if "clip" in cells:
        return "clip"
    titled = [name for name in cells if _CLIP_TITLE.fullmatch(_letters(name))]
    naming = [name for name in titled if any(_find_clip(cell, by_key) for cell in cells[name])]
    return [*naming, *(name for name in titled if len(cells[name]) > 1), "clip"][0]


def _find_clip(name: str, by_key: Mapping[str, Clip]) -> Clip | None:
    return by_key.get(name_key(name)) or by_key.get(name_key(PureWindowsPath(name).stem))


def _named_clip(name: str, by_key: Mapping[str, Clip]) -> Clip:
    if not name:
        if len(by_key) > 1:
            raise InputError("there are several clips, so each row needs a `clip` column")
        return next(iter(by_key.values()))
    if (clip := _find_clip(name, by_key)) is None:
        raise unknown("clip", name, (clip.name for clip in by_key.values()))
    return clip


def _kind_columns(cells: Mapping[str, set[str]]) -> list[str]:
    """Return `kind`, or else the columns whose title or cells show that they give the kind."""
    if cells.get("kind"):
        return ["kind"]

    def gives_kind(name: str) -> bool:
        if name in ("event", "event_id") and all(map(str.isdigit, cells[name])):
            return False  # it numbers the rows
        # A remark that says "parked" changes nothing, as that is the default.
        telling = (re.search("wrongway|^presence$", _letters(cell)) for cell in cells[name])
        return bool(_KIND_TITLE.fullmatch(_letters(name))) or any(telling)

    return list(filter(gives_kind, cells))


def _row_kind(row: Row, columns: list[str]) -> EventKind:
    words = {name: _VEHICLE.sub("", _letters(row[name])) for name in columns}
    kinds = [k for k, form in _KINDS.items() if any(re.fullmatch(form, w) for w in words.values())]
    if len(kinds) > 1:
        raise InputError(f"the event is both {kinds[0]} and {kinds[1]}")
    if not kinds and (name := next(filter(words.get, words), None)):
        hint = "" if name == "kind" else f", or rename the column {name} if it means something else"
        raise InputError(f"{unknown('kind', row[name], get_args(EventKind))}{hint}")
    return kinds[0] if kinds else "parked"


def _times_s(row: Row, clip: Clip, all_whole: bool) -> tuple[float, float]:
    """Return the start and end. `all_whole` is whether every HH:MM:SS in the file ends in 00."""
    start_s = _seconds(row["start_s"], "start_s")
    end_s = _seconds(row["end_s"], "end_s") if row["end_s"] else clip.duration_s
    for name, time_s in zip(_TIMES, (start_s, end_s), strict=True):
        # A spreadsheet takes 1:02 for hours and minutes. One sign of that alone is often chance.
        signs = all_whole + (time_s >= 3600) + (time_s > clip.duration_s + 60)
        if signs >= 2 and _WHOLE_MINUTES.fullmatch(row[name]):
            raise InputError(
                f"{name} is {row[name]}, which is how a spreadsheet saves {row[name][:-3]}: "
                f"give it in seconds, as {time_s / 60:.0f} or {time_s:.0f}"
            )
    if row["end_s"] and 0 < end_s < 1 and end_s != round(end_s, 4):
        raise InputError(
            f"end_s is {row['end_s']}, which looks like a spreadsheet's fraction of a day: "
            "give times in seconds"
        )
    return start_s, end_s


def _check_apart(lines: Mapping[TrueEvent, int]) -> None:
    """Refuse two stops in one box at one time, of which a run could only ever find one."""
    stops = [event for event in lines if event.box and event.kind == "parked"]
    for a, b in pairwise(sorted(stops, key=lambda event: (event.box, event.start_s))):
        if a.box == b.box and b.start_s < a.end_s:
            raise InputError(f"lines {lines[a]} and {lines[b]} have the same box at the same time")


def _seconds(text: str, what: str) -> float:
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return 3600 * hours + 60 * minutes + seconds
    if not NUMBER.fullmatch(text):
        raise InputError(f"{what} must be seconds or HH:MM:SS, not {text!r}")
    return float(text)


def _checked(event: TrueEvent, clip: Clip) -> TrueEvent:
    if event.start_s >= clip.duration_s:
        raise InputError(
            f"an event starts at {event.start_s:g} s, but {clip.name} ends at {clip.duration_s:g} s"
        )
    if event.end_s < event.start_s:
        raise InputError(f"an event ends at {event.end_s:g} s, before its start")
    return event


def _labelled(clip: Clip, events: list[TrueEvent]) -> Clip:
    return replace(clip, truth=tuple(sorted(events, key=lambda event: event.start_s)))
