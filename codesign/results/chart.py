"""A run over time, as lanes for the report to draw. Its shifts lie end to end, without gaps."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from typing import NamedTuple

import numpy as np

from codesign.core.boxes import Floats
from codesign.results import signals
from codesign.results.keys import Summary
from codesign.results.overview import event_numbers, outage_text
from codesign.runtime.log import FrameRecord, Mapping, Shift
from codesign.runtime.run import Run

MAX_BINS = 400
LEAST_BIN_S = 0.5
MAX_LANES = 8
"""Of cameras, and of mappings."""
_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)
_TICKS_APART, _NUMBERS_APART = 0.06, 0.02
"""Labels that are closer than these shares of the chart would run together."""


class Digest(NamedTuple):
    """What is left of a stretch of a run whose frames have not been kept."""

    start_s: float
    end_s: float
    energy_j: float
    anomaly: float
    """The highest level."""
    state_s: dict[tuple[str, str], float]
    """By device and state."""
    frames: dict[Mapping, float]


class Limit(NamedTuple):
    """A line across a lane."""

    name: str
    height: float


class Lane(NamedTuple):
    title: str
    low: float
    high: float
    heights: list[float]
    """For each bin, from 0 at `low` to 1 at `high`."""
    limit: Limit | None


class Mark(NamedTuple):
    """A moment or a stretch. Places are shares of the chart's length."""

    place: float
    text: str
    label: str = ""
    width: float = 0.0


class Chart(NamedTuple):
    lanes: dict[str, list[Lane]]
    """By sort: power, state, clock, heat, anomaly and mapping."""
    bin_s: float
    ticks: list[Mark]
    clip_starts: list[float]
    alarms: list[Mark]
    outages: list[Mark]
    has_one_clock: bool
    """Whether the times along it are also those of the events."""
    used: set[tuple[str, str]]
    """The tasks and implementations that ran."""


def chart(run: Run, summary: Summary, digests: Sequence[Digest] = ()) -> Chart:
    *starts_s, total_s = accumulate((shift.ledger.elapsed_s for shift in run.shifts), initial=0.0)
    total_s = max(total_s, 1e-3)
    bins, shifts = _Bins(total_s), list(zip(starts_s, run.shifts, strict=True))
    for start_s, shift in shifts:
        bins.add(start_s, shift)
    for digest in digests:
        bins.add_digest(digest)
    logs = {log.clip.name: (start_s, log) for start_s, shift in shifts for log in shift.logs}

    def place(name: str, clock_s: float) -> float:
        start_s, log = logs[name]
        return min((start_s + log.joined_s + log.clip.gaps.footage_s(clock_s)) / total_s, 1)

    alarms = [
        Mark(place(e["clip"], e["alarm_s"]), f"{e['alarm_s']:,.1f} s into {e['clip']}", str(n))
        for n, e in zip(event_numbers(summary), summary["events"], strict=True)
    ]
    outages = []
    for outage in summary["outages"]:
        start, end = (place(outage["clip"], s) for s in (outage["start_s"], outage["end_s"]))
        outages.append(Mark(start, outage_text(outage), width=end - start))
    ticks = [tick for start_s, shift in shifts for tick in _ticks(shift, start_s, total_s)]
    return Chart(
        lanes={sort: lanes for sort, lanes in _lanes(run, bins).items() if lanes},
        bin_s=bins.width_s,
        ticks=[tick for tick in _spaced(ticks, _TICKS_APART) if tick.label],
        clip_starts=[start_s / total_s for start_s in starts_s[1:]],
        alarms=_spaced(alarms, _NUMBERS_APART),
        outages=outages,
        has_one_clock=all(signals.Clock(shift).is_shared for shift in run.shifts),
        used=bins.used,
    )


class _Bins:
    """A run, gathered into equal stretches of time."""

    def __init__(self, total_s: float) -> None:
        self._count = size = min(math.ceil(total_s / LEAST_BIN_S), MAX_BINS)
        self.width_s = total_s / size
        self.energy_j = np.zeros(size)
        self.state_s: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(size))
        self.clocked_s: dict[str, Floats] = defaultdict(lambda: np.zeros(size))
        self.megacycles: dict[str, Floats] = defaultdict(lambda: np.zeros(size))
        self.celsius: dict[str, Floats] = defaultdict(lambda: np.full(size, np.nan))
        self.anomaly: dict[str, Floats] = defaultdict(lambda: np.full(size, np.nan))
        self.frames: dict[Mapping, Floats] = defaultdict(lambda: np.zeros(size))
        self.used: set[tuple[str, str]] = set()

    def add(self, start_s: float, shift: Shift) -> None:
        for from_ns, to_ns, watts in signals.power(shift):
            self._spread(self.energy_j, start_s, from_ns, to_ns, watts)
        for device, name, from_ns, to_ns in signals.states(shift):
            self._spread(self.state_s[device, name], start_s, from_ns, to_ns, 1)
        for reading in shift.ledger.readings():
            for device, celsius in reading.celsius.items():
                self._peak(self.celsius[device], start_s + reading.time_ns / 1e9, celsius)
        for log in shift.logs:
            levels = self.anomaly[log.clip.name if 1 < len(shift.logs) <= MAX_LANES else ""]
            for frame in log.frames():
                time_s = start_s + log.joined_s + frame.time_s
                self._peak(levels, time_s, frame.anomaly)
                self._add_work(start_s, time_s, frame)

    def add_digest(self, digest: Digest) -> None:
        length_s = digest.end_s - digest.start_s
        times = digest.start_s, 0, round(1e9 * length_s)
        self._spread(self.energy_j, *times, digest.energy_j / length_s)
        for state, seconds in digest.state_s.items():
            self._spread(self.state_s[state], *times, seconds / length_s)
        for mapping, frames in digest.frames.items():
            self._spread(self.frames[mapping], *times, frames / length_s)
            self.used.update(mapping)
        self._peak(self.anomaly[""], digest.start_s, digest.anomaly)

    def _add_work(self, start_s: float, time_s: float, frame: FrameRecord) -> None:
        self.used.update(frame.mapping.items())
        self.frames[frame.mapped][self._bin(time_s)] += 1
        for span in frame.spans:
            if span.mhz:
                times = start_s, span.start_ns, span.start_ns + span.duration_ns
                self._spread(self.clocked_s[span.on], *times, 1)
                self._spread(self.megacycles[span.on], *times, span.mhz)

    def _bin(self, time_s: float) -> int:
        return min(int(time_s / self.width_s), self._count - 1)

    def _peak(self, peaks: Floats, time_s: float, value: float) -> None:
        peaks[self._bin(time_s)] = np.fmax(peaks[self._bin(time_s)], value)

    def _spread(self, sums: Floats, start_s: float, from_ns: int, to_ns: int, rate: float) -> None:
        """Integrate a rate. The last bin also takes what outlasts the run."""
        from_s, to_s = start_s + from_ns / 1e9, start_s + to_ns / 1e9
        last = self._bin(to_s)
        for index in range(self._bin(from_s), last):
            edge_s = (index + 1) * self.width_s
            sums[index] += rate * (edge_s - from_s)
            from_s = edge_s
        sums[last] += rate * (to_s - from_s)


def _lanes(run: Run, bins: _Bins) -> dict[str, list[Lane]]:
    setup, processors = run.setup, run.setup.platform.processors
    power = _lane("", bins.energy_j / bins.width_s, budget=setup.options.max_watts)
    clocks, heats = [], []
    for name, processor in processors.items():
        if processor.clock and name in bins.clocked_s:
            mhz = bins.megacycles[name] / bins.clocked_s[name].clip(min=1e-12)
            clocks.append(_lane(name, mhz, high=processor.clock.clocks_mhz[-1]))
        if processor.heat and name in bins.celsius:
            celsius = _bridged(bins.celsius[name])
            low_c = min(setup.settings.ambient_c, math.floor(celsius.min()))
            heats.append(_lane(name, celsius, low_c, throttle=processor.heat.throttle_c))
    return {
        "power": [power] if setup.has_watts else [],
        "state": [
            _lane(" ".join(key), (100 * seconds / bins.width_s).clip(max=100), high=100)
            for key, seconds in sorted(bins.state_s.items())
        ],
        "clock": clocks,
        "heat": heats,
        "anomaly": [
            _lane(name, _held(levels), high=30, alert=setup.settings.mapper.alert_from)
            for name, levels in bins.anomaly.items()
        ],
        "mapping": _mapping_lanes(bins),
    }


def _mapping_lanes(bins: _Bins) -> list[Lane]:
    rates_hz = [
        (", ".join(map(" ".join, mapping)) or "no search", counts / bins.width_s)
        for mapping, counts in sorted(bins.frames.items(), key=lambda item: -item[1].sum())
    ]
    if len(rates_hz) > MAX_LANES:
        rare = [hz for _, hz in rates_hz[MAX_LANES - 1 :]]
        rates_hz[MAX_LANES - 1 :] = [(f"{len(rare)} others", np.sum(rare, axis=0))]
    most_hz = max((hz.max() for _, hz in rates_hz), default=0)
    return [_lane(name, hz, high=most_hz) for name, hz in rates_hz]


def _lane(
    title: str, values: Floats, low: float = 0, high: float = 0, **limit: float | None
) -> Lane:
    """Return a lane that reaches `high`, or further if its values or its one named limit do."""
    levels = {name: level for name, level in limit.items() if level is not None}
    high = max(high, values.max(), low + 1e-3, *levels.values())
    lines = (Limit(name, max(level - low, 0) / (high - low)) for name, level in levels.items())
    return Lane(title, low, high, ((values - low) / (high - low)).tolist(), next(lines, None))


def _ticks(shift: Shift, start_s: float, total_s: float) -> Iterator[Mark]:
    """Yield the start of each piece of footage, and round times of its clock."""
    hours = math.ceil(total_s / 10 / 3600)
    step_s = next((step_s for step_s in _TICKS_S if total_s / step_s <= 10), 3600 * hours)
    for from_ns, to_ns in signals.Clock(shift).pieces_ns(0, signals.length_ns(shift)):
        from_s, to_s = from_ns / 1e9, to_ns / 1e9
        yield Mark(start_s / total_s, "", f"{from_s:,.0f}")
        for at_s in count(step_s * math.ceil(from_s / step_s), step_s):
            if at_s + _TICKS_APART * total_s > to_s:
                break
            yield Mark((start_s + at_s - from_s) / total_s, "", f"{at_s:,}")
        start_s += to_s - from_s


def _spaced(marks: list[Mark], apart: float) -> list[Mark]:
    """Return the marks in order, less the labels that there is no room for."""
    spaced, free = [], 0.0
    for mark in sorted(marks, key=lambda mark: mark.place):
        spaced.append(mark if mark.place >= free else mark._replace(label=""))
        free = mark.place + apart if mark.place >= free else free
    return spaced


def _held(values: Floats) -> Floats:
    """Fill each hole with the value before it, or with 0."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    return np.nan_to_num(values[latest])


def _bridged(values: Floats) -> Floats:
    """Fill each hole with a line between its neighbours."""
    known = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), known, values[known])
