"""A run as a timeline for Perfetto, in Chrome's trace event format."""

import heapq
import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path

from codesign.results import signals
from codesign.results.keys import Outage, Summary
from codesign.runtime.log import ClipLog, Shift
from codesign.runtime.run import Run
from codesign.runtime.spool import to_json

Entry = tuple[float, str]
"""Its microsecond, and its members as JSON: encoding a dict for each takes twice as long."""

_quoted = lru_cache(maxsize=1024)(to_json)


def write_timeline(run: Run, summary: Summary, path: Path) -> None:
    """Write each machine as a process, with tracks for its processors, links and cameras."""
    with path.open("w", encoding="utf-8") as file:
        file.write('{"displayTimeUnit": "ms", "traceEvents": [')
        separator = "\n"
        for process, shift in enumerate(run.shifts, start=1):
            for members in _Process(shift, run.setup.has_watts).entries(summary["outages"]):
                file.write(f'{separator}{{{members},"pid":{process}}}')
                separator = ",\n"
        file.write("\n]}\n")


class _Process:
    def __init__(self, shift: Shift, has_watts: bool) -> None:
        self._shift, self._has_watts, self._clock = shift, has_watts, signals.Clock(shift)
        # Slices on one track must nest, which they do if each resource has its own.
        self._tracks = {name: n for n, name in enumerate(shift.ledger.file.resources, start=1)}

    def entries(self, outages: list[Outage]) -> Iterator[str]:
        """Yield all from the time since when its logs are complete."""
        from_us = self._us(signals.known_from_s(self._shift))
        return (members for time_us, members in self._entries(outages) if time_us >= from_us)

    def _entries(self, outages: list[Outage]) -> Iterator[Entry]:
        logs = self._shift.logs
        name = logs[0].clip.name if len(logs) == 1 else f"{len(logs)} cameras"
        yield _entry(math.inf, ph="M", name="process_name", args={"name": name})
        for log in logs:
            yield from self._camera(log, [o for o in outages if o["clip"] == log.clip.name])
        for device, state, start_ns, end_ns in signals.states(self._shift):
            track = f"{device} {'throttling' if state == signals.THROTTLED else 'state'}"
            for piece_ns in self._clock.pieces_ns(start_ns, end_ns):
                yield self._slice(track, state, *piece_ns)
        yield from self._counters(chain(self._clocks(), self._temperatures()))
        if self._has_watts:
            yield from self._power()
        for name, number in self._tracks.items():
            yield _entry(math.inf, ph="M", name="thread_name", tid=number, args={"name": name})

    def _camera(self, log: ClipLog, outages: list[Outage]) -> Iterator[Entry]:
        clip, is_alone = log.clip, len(self._shift.logs) == 1
        whose = "" if is_alone else f" of {clip.name}"
        camera = "" if is_alone else f',"camera":{_quoted(clip.name)}'
        for frame in log.frames():
            time_us = self._us(log.joined_s + frame.time_s)
            yield _counter(f"anomaly{whose}", time_us, "level", frame.anomaly)
            for name, on, start_ns, duration_ns, watts, mhz, _ in frame.spans:
                args = f'"frame":{frame.number}{camera}'
                args += f',"watts":{watts}' if self._has_watts else ""
                args += f',"mhz":{mhz}' if mhz else ""
                for from_ns, to_ns in self._clock.pieces_ns(start_ns, start_ns + duration_ns):
                    yield self._slice(on, name, from_ns, to_ns, f',"args":{{{args}}}')
        track = self._track(f"events{whose}")
        for event in log.events:
            alarm = {"alarm_s": clip.gaps.clock_s(event.alarm_s)}
            time_us = self._us(log.joined_s + event.alarm_s)
            yield _entry(time_us, ph="i", name=event.kind, tid=track, ts=time_us, args=alarm)
        for outage in outages:
            times_s = outage["start_s"], outage["end_s"]
            if not self._clock.is_shared:
                times_s = clip.gaps.footage_s(times_s[0]), clip.gaps.footage_s(times_s[1])
            start_ns, end_ns = (round(1e9 * (log.joined_s + time_s)) for time_s in times_s)
            yield self._slice(f"outages{whose}", outage["cause"], start_ns, end_ns)

    def _clocks(self) -> Iterator[tuple[int, str, str, float]]:
        if any(processor.clock for processor in self._shift.ledger.file.processors.values()):
            spans = [(s for frame in log.frames() for s in frame.spans) for log in self._shift.logs]
            for span in heapq.merge(*spans, key=lambda span: span.start_ns):
                if span.mhz:
                    yield span.start_ns, f"{span.on} clock", "MHz", span.mhz

    def _temperatures(self) -> Iterator[tuple[int, str, str, float]]:
        for reading in self._shift.ledger.readings():
            for device, celsius in reading.celsius.items():
                yield reading.time_ns, f"{device} temperature", "C", celsius

    def _counters(self, values: Iterable[tuple[int, str, str, float]]) -> Iterator[Entry]:
        """Yield the changes among some values, each with its time, name and unit."""
        latest: dict[str, float] = {}
        for time_ns, name, unit, value in values:
            if latest.get(name) != value:
                latest[name] = value
                yield _counter(name, self._us(time_ns / 1e9), unit, value)

    def _power(self) -> Iterator[Entry]:
        """It is 0 in a gap and after the end, so that its integral is the energy."""
        until_ns = 0
        for start_ns, end_ns, watts in signals.power(self._shift):
            for from_ns, to_ns in self._clock.pieces_ns(start_ns, end_ns):
                if from_ns > until_ns:
                    yield _counter("power", _us(until_ns), "watts", 0)
                yield _counter("power", _us(from_ns), "watts", round(watts, 6))
                until_ns = to_ns
        yield _counter("power", _us(until_ns), "watts", 0)

    def _slice(self, track: str, name: str, start_ns: int, end_ns: int, more: str = "") -> Entry:
        start_us = _us(start_ns)
        place = f'"tid":{self._track(track)},"ts":{start_us},"dur":{_us(end_ns) - start_us}'
        return start_us, f'"ph":"X","name":{_quoted(name)},{place}{more}'

    def _track(self, name: str) -> int:
        return self._tracks.setdefault(name, len(self._tracks) + 1)

    def _us(self, footage_s: float) -> int:
        return _us(self._clock.at_ns(round(1e9 * footage_s)))


def _entry(time_us: float, **members: object) -> Entry:
    return time_us, to_json(members)[1:-1]


def _counter(name: str, time_us: int, unit: str, value: float) -> Entry:
    return time_us, f'"ph":"C","name":{_quoted(name)},"ts":{time_us},"args":{{"{unit}":{value}}}'


def _us(time_ns: int) -> int:
    """Whole microseconds: with fractions, neighbours could be read back as overlapping."""
    return round(time_ns / 1000)
