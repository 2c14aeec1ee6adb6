"""A summary in words and tables, for the terminal and the report."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from codesign.core.objects import object_class
from codesign.results.keys import Outage, Power, Score, Summary
from codesign.results.solar import solar_lines
from codesign.results.table import Column, Table, figure, number, text

_DEVICE_COLUMNS = {
    "Device": text("name"),
    "Busy (s)": figure("busy_s", 2),
    "Idle (J)": figure("idle_j"),
    "Above idle (J)": figure("above_idle_j"),
    "Total (J)": figure("energy_j"),
}
_STATE_COLUMNS: dict[str, Column] = {
    "Device": text("on"),
    "State": text("name"),
    "Seconds": lambda item: number(item["busy_s"] or None),
    "Energy (J)": figure("energy_j", 2),
}
_EVENT_COLUMNS: dict[str, Column] = {
    "Event": lambda event: f"{event['number']}: {event['kind'].replace('_', ' ')}",
    "Verdict": text("verdict"),
    "Clip": text("clip"),
    "Zone": lambda event: event.get("zone") or "-",
    "Start (s)": figure("start_s"),
    "Alarm (s)": figure("alarm_s"),
    "End (s)": figure("end_s"),
    "Alarm time": lambda event: re.sub(r"\.\d+", "", event.get("alarm_time", "-")),
    "Box (x, y, w, h)": lambda event: ", ".join(map(str, event["box"])),
}
_CLIP_COLUMNS: dict[str, Column] = {
    "Clip": text("name"),
    "Seconds": figure("duration_s"),
    "Processed": lambda clip: number(clip["frames"]["processed"], 0),
    "Mean (W)": lambda clip: number(clip["power"]["mean_w"], 2),
    "Events": figure("event_count", 0),
    "F1": lambda clip: number(clip["score"] and clip["score"]["f1"], 2),
    "Unscored": lambda clip: number(clip["score"] and clip["score"]["unscored"], 0),
}


def mapping_columns(tasks: Iterable[str]) -> dict[str, Column]:
    return {object_class(task).title: text(task) for task in tasks}


def event_count(summary: Summary) -> int:
    """Return how many there were. A long deployed run lists only the latest."""
    return sum(clip["event_count"] for clip in summary["clips"])


def event_numbers(summary: Summary) -> list[int]:
    """Return the listed events' numbers, which their pictures' files have."""
    events: Sequence[Mapping[str, Any]] = summary["events"]
    return [event.get("number", place) for place, event in enumerate(events, start=1)]


def one_line(summary: Summary) -> str:
    mean_w, f1 = summary["power"]["mean_w"], summary["score"] and summary["score"]["f1"]
    count = event_count(summary)
    parts = [
        "{policy} on {platform}, {duration_s:,.0f} s".format(**summary),
        f"{count:,} event{'s' * (count != 1)}",
        "" if f1 is None else f"F1 {f1:.2f}",
        "" if mean_w is None else _watts(mean_w),
    ]
    return ", ".join(filter(None, parts))


def headline(summary: Summary) -> dict[str, str]:
    """Return the main figures, each under its title."""
    power, clips = summary["power"], summary["clips"]
    several = f"{len(clips)} {'cameras at once' if summary['together'] else 'clips'}"
    work_w = power["work_above_idle_w"]
    lines = {
        "Run": "platform {platform}, policy {policy}, settings {settings}, "
        "alarm after {alarm_after_s:g} s".format(**summary)
        + f", watching {' and '.join(summary['watch'])}" * bool(summary["watch"])
        + "".join(f", {key}={value}" for key, value in summary["set"].items()),
        "Footage": f"{clips[0]['name'] if len(clips) == 1 else several}, "
        + number(summary["duration_s"], 1, "s")
        + ", generated" * summary["generated"],
        "Frames": "{processed:,} of {total:,} processed, {skipped:,} skipped, "
        "{motion_voided:,} too changed to find motion in".format(**summary["frames"]),
        "Work": f"{number(summary['work_ms_per_frame'], 1, 'ms')} a frame"
        + ("" if work_w is None else f", at {number(work_w, 1, 'W')} above idle"),
        **_power(power),
    }
    if power["asleep_share"]:
        lines["Asleep"] = f"{power['asleep_share']:.1%} of the time"
    if power["peak_c"] is not None:
        throttled = f", throttled for {power['throttled_s']:,.1f} s" * (power["throttled_s"] > 0)
        lines["Heat"] = f"{power['peak_c']:.1f} C at the peak{throttled}"
    if summary["max_watts"] is not None:
        lines["Budget"] = f"at most {summary['max_watts']:g} W over any minute"
    if (battery := summary["battery"]) and battery["run_time_h"] is not None:
        hours = number(battery["run_time_h"], 2, "h")
        lines["Battery"] = f"{hours} on {battery['capacity_wh']:g} Wh, idle included"
    lines |= solar_lines(summary)
    if summary["outages"]:
        lines["Outages"] = _outages(summary["outages"])
    lines["Events"] = str(event_count(summary))
    if summary["score"]:
        lines["Score"] = _score(summary["score"])
    return lines


def _watts(watts: float) -> str:
    return number(watts, 3 if watts < 1 else 2, "W")


def _power(power: Power) -> dict[str, str]:
    if power["mean_w"] is None or power["idle_w"] is None:
        return {"Power": "not known"}
    mean, idle = _watts(power["mean_w"]), _watts(power["idle_w"])
    rest = f"against {idle} awake and idle" if power["asleep_share"] else f"of which {idle} idle"
    energy = "{energy_j:,.1f} J, of which {energy_above_idle_j:,.1f} J above idle".format(**power)
    if power["assumed_share"] is not None:
        energy += f"; {power['assumed_share']:.0%} rests on assumed figures"
    return {"Power": f"{mean} mean, {rest}", "Energy": energy}


def outage_text(outage: Outage) -> str:
    return "{cause} in {clip} from {start_s:,.1f} to {end_s:,.1f} s".format(**outage)


def _outages(outages: list[Outage]) -> str:
    total_s = sum(outage["end_s"] - outage["start_s"] for outage in outages)
    more = f", and {len(outages) - 1:,} more" * (len(outages) > 1)
    return f"{total_s:,.1f} s not watched: {outage_text(outages[0])}{more}"


def _score(score: Score) -> str:
    unscored = f" ({score['unscored']} more not scored: the truth lacks their kind)"
    unscored *= score["unscored"] > 0
    if score["f1"] is None:
        return f"no alarm was due, and none was false{unscored}"
    counts = "{tp} true, {fp} false, {fn} missed".format(**score)
    shares = {"precision": score["precision"], "recall": score["recall"], "F1": score["f1"]}
    rates = (f"{title} {number(share, 2)}" for title, share in shares.items())
    return f"{counts}; {', '.join(rates)}{unscored}; delay {number(score['delay_s'], 1, 's')}"


def tables(summary: Summary, verdicts: Sequence[str] = ()) -> list[Table]:
    """Return the tables that have something to say. `verdicts` are those of the events."""
    judged = zip_longest(summary["events"], event_numbers(summary), verdicts)
    events = [{**event, "number": n, "verdict": verdict} for event, n, verdict in judged]
    mappings, energy = summary["mappings"], summary["energy"]
    tasks = dict.fromkeys(task for mapping in mappings for task in mapping if task != "frames")
    states = energy["states"] + energy["loads"]
    # Without sleep or loads, the states only repeat the devices' idle energy.
    has_states = any(item["name"] != "idle" for item in states)
    spent = "Time" if summary["power"]["energy_j"] is None else "Energy"
    found = [
        Table.of("Mappings", mappings, mapping_columns(tasks) | {"Frames": figure("frames", 0)}),
        Table.of(f"{spent} by device", energy["devices"], _DEVICE_COLUMNS),
        Table.of(f"{spent} by state and load", states * has_states, _STATE_COLUMNS),
        Table.of("Events", events, _EVENT_COLUMNS),
        Table.of("Clips", summary["clips"] * (len(summary["clips"]) > 1), _CLIP_COLUMNS),
    ]
    return [table.filled() for table in found if table.rows]
