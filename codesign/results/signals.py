"""A shift's power and states over time, streamed from its logs for the chart and the timeline."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from codesign.runtime.ledger import Reading
from codesign.runtime.log import ClipLog, Shift
from codesign.traces.gaps import Gaps

THROTTLED = "throttled"
PROMPT_S = 0.5
"""A camera that joins its machine within this time keeps the same clock."""


class Stretch(NamedTuple):
    """A time that a processor, or the whole machine, spent in a state."""

    device: str
    name: str
    start_ns: int
    end_ns: int


class Clock:
    """Tells a machine's time, which leaves gaps out, on the clock that its cameras keep."""

    def __init__(self, shift: Shift) -> None:
        first, *others = (log.clip.gaps for log in shift.logs)
        is_prompt = all(log.joined_s < PROMPT_S for log in shift.logs)
        self.is_shared = is_prompt and all(gaps == first for gaps in others)
        """If it is not, no one clock suits all cameras, and the machine's own time is told."""
        gaps = first if self.is_shared else Gaps()
        self._cuts_ns = [round(1e9 * gaps.footage_s(gap.end_s)) for gap in gaps.spans]
        resumes_ns = (round(1e9 * gap.end_s) for gap in gaps.spans)
        self._leads_ns = [0, *map(int.__sub__, resumes_ns, self._cuts_ns)]

    def at_ns(self, time_ns: int) -> int:
        return time_ns + self._leads_ns[bisect_right(self._cuts_ns, time_ns)]

    def pieces_ns(self, start_ns: int, end_ns: int) -> list[tuple[int, int]]:
        """Return the start and the end, on the clock, of each part that gaps cut a stretch into."""
        if not self._cuts_ns:
            return [(start_ns, end_ns)]
        first, last = (bisect_right(self._cuts_ns, at_ns) for at_ns in (start_ns, end_ns - 1))
        pieces = pairwise([start_ns, *self._cuts_ns[first:last], end_ns])
        return [(self.at_ns(a), self.at_ns(a) + b - a) for a, b in pieces]


def length_ns(shift: Shift) -> int:
    return round(1e9 * shift.ledger.elapsed_s)


def known_from_s(shift: Shift) -> float:
    """Return the time since when every frame and reading is still in the logs."""
    times_s = [0.0 if shift.ledger.is_whole else _first_reading_s(shift)]
    for log in (log for log in shift.logs if not log.is_whole):
        first = next(log.frames(), None)
        times_s.append(log.joined_s + (first.time_s if first else log.clip.duration_s))
    return max(times_s)


def _first_reading_s(shift: Shift) -> float:
    return next((each.time_ns / 1e9 for each in shift.ledger.readings()), shift.duration_s)


def power(shift: Shift) -> Iterator[tuple[int, int, float]]:
    """Yield the start, the end and the watts of each stretch of constant power at the supply.

    After the shift's end only the last frame's steps draw, as in the ledger.
    """
    efficiency = shift.ledger.file.efficiency
    changes = heapq.merge(_base_changes(shift), *(_step_changes(g, efficiency) for g in shift.logs))
    since_ns, watts, jump_w = 0, 0.0, 0.0
    for time_ns, change_w in changes:
        if time_ns > since_ns:
            watts += jump_w  # summed apart, so that changes which cancel leave no rounding error
            yield since_ns, time_ns, max(watts, 0.0)
            since_ns, jump_w = time_ns, 0.0
        jump_w += change_w


def _base_changes(shift: Shift) -> Iterator[tuple[int, float]]:
    last_w = 0.0
    for reading in shift.ledger.readings():
        if reading.base_w != last_w:
            yield reading.time_ns, reading.base_w - last_w
            last_w = reading.base_w
    yield length_ns(shift), -last_w


def _step_changes(log: ClipLog, efficiency: float) -> Iterator[tuple[int, float]]:
    for frame in log.frames():
        starts = [(span.start_ns, span.watts / efficiency) for span in frame.spans]
        ends = [(s.start_ns + s.duration_ns, -s.watts / efficiency) for s in frame.spans]
        yield from sorted(starts + ends)


def states(shift: Shift) -> Iterator[Stretch]:
    """Yield the stretches in which something was not awake, or was throttled."""
    growing: dict[tuple[str, str], Stretch] = {}
    for piece in _state_pieces(shift):
        before = growing.get(piece[:2])
        if before and math.isclose(before.end_ns, piece.start_ns, abs_tol=1000, rel_tol=0):
            piece = piece._replace(start_ns=before.start_ns)
        elif before:
            yield before
        growing[piece[:2]] = piece
    yield from growing.values()


def _state_pieces(shift: Shift) -> Iterator[Stretch]:
    end = Reading(length_ns(shift), 0.0, {}, {}, {})
    for now, then in pairwise(chain(shift.ledger.readings(), [end])):
        if then.time_ns > now.time_ns:
            for device, name in now.states.items():
                yield Stretch(device, name, now.time_ns, then.time_ns)
        for device, so_far_s in then.throttled_s.items():
            if took_ns := round(1e9 * (so_far_s - now.throttled_s.get(device, 0.0))):
                yield Stretch(device, THROTTLED, now.time_ns, now.time_ns + took_ns)
