"""Scoring clips that continue each other, where one event may lie in several."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeVar

from codesign.core.boxes import as_boxes, ious
from codesign.results.scoring import Tally, score_clip
from codesign.runtime.log import ClipLog
from codesign.runtime.settings import Settings
from codesign.scene.events import Event
from codesign.traces.clip import EventKind, TrueEvent

Timed = TypeVar("Timed", Event, TrueEvent)

AT_JOIN_S = 1.5
"""A true event that is cut off by its clip's start or end is labelled to within this time."""


def score_logs(
    logs: Sequence[ClipLog], kinds: Collection[EventKind], settings: Settings
) -> list[dict[EventKind, Tally]]:
    """Return each clip's tallies. Their alarms are the log's own, and misses are in its time."""
    chains: list[list[ClipLog]] = []
    for log in logs:
        if log.starts_s:
            chains[-1].append(log)
        else:
            chains.append([log])
    return [tallies for chain in chains for tallies in _score_chain(chain, kinds, settings)]


def _score_chain(
    chain: Sequence[ClipLog], kinds: Collection[EventKind], settings: Settings
) -> list[dict[EventKind, Tally]]:
    """Score on one timeline. A true event counts in the clip of its alarm, or where that is due."""
    joins_s = [log.starts_s for log in chain[1:]]
    length_s = chain[-1].starts_s + chain[-1].clip.duration_s
    events = [[_later(event, log.starts_s) for event in log.events] for log in chain]
    truths: list[list[TrueEvent]] = [[] for _ in chain]
    for true in _whole_truth(chain, settings):
        wait_s = settings.anomaly.alarm_after_s if true.kind == "parked" else 0
        alarm_s = min(true.start_s + wait_s, true.end_s)
        found = (e for each in events for e in each if _is_one(e, true, settings))
        if event := min(found, key=lambda event: abs(event.alarm_s - alarm_s), default=None):
            true, alarm_s = _completed(true, event, joins_s, length_s), event.alarm_s
        truths[sum(join_s <= alarm_s for join_s in joins_s)].append(true)
    tallies = []
    for log, raised, truth in zip(chain, events, truths, strict=True):
        own = dict(zip(map(id, raised), log.events, strict=True))
        labels = None if log.clip.truth is None and not truth else tuple(truth)
        if log.clip.truth is None:
            raised = [e for e in raised if any(_is_one(e, true, settings) for true in truth)]
        clip = replace(log.clip, truth=labels, duration_s=length_s)
        tallies.append(score_clip(clip, raised, kinds, settings))
        for tally in tallies[-1].values():
            tally.true_alarms = [own[id(event)] for event in tally.true_alarms]
            tally.false_alarms = [own[id(event)] for event in tally.false_alarms]
            tally.misses = [(_later(true, -log.starts_s), wait_s) for true, wait_s in tally.misses]
    return tallies


def _whole_truth(chain: Sequence[ClipLog], settings: Settings) -> list[TrueEvent]:
    """Return the true events, with one for each that is labelled on both sides of a join."""
    whole: list[TrueEvent] = []
    for log in chain:
        reaching = [true for true in whole if true.end_s >= log.starts_s - AT_JOIN_S]
        for given in log.clip.truth or ():
            true = _later(given, log.starts_s)
            same = (each for each in reaching if _is_alike(each, true, settings))
            if given.start_s <= AT_JOIN_S and (part := next(same, None)):
                reaching.remove(part)
                whole[whole.index(part)] = replace(part, end_s=max(part.end_s, true.end_s))
            else:
                whole.append(true)
    return whole


def _completed(true: TrueEvent, event: Event, joins_s: list[float], length_s: float) -> TrueEvent:
    """A label that stops at a join says nothing of the other side, so take the run's word there."""
    if any(abs(true.start_s - join_s) <= AT_JOIN_S for join_s in joins_s):
        true = replace(true, start_s=min(true.start_s, event.start_s))
    if any(abs(true.end_s - join_s) <= AT_JOIN_S for join_s in joins_s):
        true = replace(true, end_s=max(true.end_s, event.end_s or length_s, event.alarm_s))
    return true


def _is_one(event: Event, true: TrueEvent, settings: Settings) -> bool:
    is_then = event.start_s <= true.end_s and (event.end_s is None or event.end_s >= true.start_s)
    return is_then and _is_alike(event, true, settings)


def _is_alike(a: Event | TrueEvent, b: TrueEvent, settings: Settings) -> bool:
    if a.kind != b.kind or a.box is None or b.box is None:
        return a.kind == b.kind
    return bool(ious(as_boxes(a.box), as_boxes(b.box)).item() >= settings.scoring.min_iou)


def _later(timed: Timed, by_s: float) -> Timed:
    moved = replace(timed, start_s=timed.start_s + by_s)
    if timed.end_s is not None:
        moved = replace(moved, end_s=timed.end_s + by_s)
    return replace(moved, alarm_s=moved.alarm_s + by_s) if isinstance(moved, Event) else moved
