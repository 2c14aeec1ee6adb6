"""Fitting one processor of a platform to a user's own measurements."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from codesign.core.errors import InputError, unknown
from codesign.core.paths import StrPath
from codesign.core.text import printable
from codesign.platforms.calibration_fits import Rows, column, fit_heat, fit_power, fit_time
from codesign.platforms.calibration_table import read_measurements
from codesign.platforms.file import PlatformFile, PlatformSource, load_platform
from codesign.platforms.parts import Scaling

log = logging.getLogger(__name__)

AMBIENT_C = 25.0
"""Of a table that does not give it."""
TAU_S = 100.0
"""Assumed, where neither the table nor the platform says how fast it warms."""


def calibrate(
    table_path: StrPath, platform: PlatformSource, processor: str | None = None
) -> PlatformFile:
    """Return a platform with a processor's clocks, watts and heat fitted to a CSV table.

    The processor is by default the CPU. What the table does not measure stays as it was. Raises
    InputError if the table cannot settle a fit. docs/platforms.md lists its columns.
    """
    return fitted(read_measurements(table_path), table_path, load_platform(platform), processor)


def fitted(
    rows: Rows, table_path: StrPath, file: PlatformFile, processor: str | None
) -> PlatformFile:
    """Do as `calibrate` does, with a table that has been read."""
    if (name := (processor or file.cpu).lower()) not in file.processors:
        raise unknown(f"processor of {file.name}:", processor, file.processors)
    fitting = _Fitting(file, name, f"fitted to {printable(Path(table_path).name)}")
    try:
        return fitting.to(rows)
    except InputError as error:
        raise InputError(f"{table_path}: {error}") from None


class _Fitting:
    """A platform's tables, which each fit changes in turn."""

    def __init__(self, file: PlatformFile, name: str, source: str) -> None:
        self._file, self._name, self._old = file, name, file.processors[name]
        self._data = file.model_dump(mode="json", exclude_none=True)
        self._processor = self._data["processors"][name]
        self._derived = {"origin": "derived", "source": source}
        self._loads_w = file.idle_w * file.efficiency - file.processors_w

    def to(self, rows: Rows) -> PlatformFile:
        steady = [row for row in rows if row.elapsed_s is None]
        timed, metered = [r for r in steady if r.ms], [r for r in steady if r.watts]
        heated = [row for row in rows if row.celsius is not None or row.elapsed_s is not None]
        has_clocks = any(row.mhz for row in steady)
        if not (metered or heated or any(has_clocks or row.gmacs for row in timed)):
            raise InputError("it has nothing to fit: give watts, or times at several clocks")
        if (sized := [row for row in timed if row.gmacs]) and not self._old.network:
            watts = {"watts": self._most_w(), "watts_origin": "assumed"} if self._most_w() else {}
            self._processor["network"] = self._derived | watts
        if has_clocks:
            self._clocks(steady, timed, metered)
        elif metered:
            self._watts(metered, None, {})
        if sized:
            self._network(sized)
        if heated:
            self._heat(heated)
        note = f"Its {self._name} is {self._derived['source']}."
        self._data["note"] = f"{self._file.note.replace(note, '')} {note}".strip()
        return load_platform(self._data)

    def _clocks(self, rows: Rows, timed: Rows, metered: Rows) -> None:
        old, clocks_mhz = self._old.clock, sorted({row.mhz for row in rows if row.mhz})
        top_mhz, volts = clocks_mhz[-1], _volts(rows, clocks_mhz, old)
        clock = self._processor.setdefault("clock", {})
        is_metered = any(row.duty for row in metered)
        clock |= self._derived | ({} if timed and is_metered else {"origin": "assumed"})
        if timed:
            time = fit_time(timed)
            clock["fixed_time_share"] = _short(time.fixed_ms / time.ms(top_mhz))
        if old and (ratio := old.clocks_mhz[-1] / top_mhz) != 1:
            self._move_prices(ratio, clock["fixed_time_share"], old, is_metered)
        slope = self._watts(metered, top_mhz, volts) if metered else 0
        if slope:
            volts = {mhz: _short(1 - slope * (1 - mhz / top_mhz)) for mhz in clocks_mhz}
            clock["source"] += ", as are the volts, which are shares of the highest"
        if (heat := self._old.heat) and heat.throttle_mhz >= top_mhz:
            self._processor["heat"]["throttle_mhz"] = 0
        clock["points"] = [{"mhz": mhz, "volts": volts.get(mhz)} for mhz in clocks_mhz]

    def _move_prices(
        self, ratio: float, fixed_share: float, old: Scaling, is_metered: bool
    ) -> None:
        """Prices are for the highest clock, and that was `ratio` times what it is now."""
        slower = 1 / (fixed_share + (1 - fixed_share) / ratio)
        dearer = 1 if is_metered else old.fixed_watts_share + (1 - old.fixed_watts_share) / ratio
        times = dict.fromkeys(
            ("ms", "fixed_ms", "level_ms", "frame_ms", "gmac_ms", "call_ms"), slower
        )
        for price in self._prices():
            for key, factor in (times | {"watts": dearer}).items():
                if key in price:
                    price[key] = _short(factor * price[key])
            if price["origin"] != "assumed":
                price["origin"] = "derived"

    def _watts(self, rows: Rows, top_mhz: float | None, volts: Mapping[float, float]) -> float:
        """Return how the volts were found to rise, if none are given."""
        file = self._file
        if not any(row.duty for row in rows):
            self._idle(column(rows, "watts").mean(), self._derived)
            return 0
        fit = fit_power(rows, top_mhz, volts)
        fixed_w = fit.fixed_w
        if fit.idle_w is not None:
            self._idle(fit.idle_w, self._derived)
        elif file.processors[file.cpu].idle_w is not None and file.idle_w < fixed_w:
            fixed_w -= file.idle_w
            log.warning("The table has no idle row, so the platform's idle power is kept.")
        elif top_mhz:
            self._idle(fixed_w, self._derived | {"origin": "assumed"})
            fixed_w = 0
            log.warning("The table has no idle row, so idle is taken to be the power at 0 MHz.")
        else:
            raise InputError("its watts cannot be split into idle and work: add a row at idle")
        if not (busy_w := fixed_w + fit.clocked_w):
            raise InputError("its watts at work are not above those at idle")
        if top_mhz:
            self._processor["clock"]["fixed_watts_share"] = _short(fixed_w / busy_w)
        # The table's work is taken to be as heavy as the heaviest here. The rest keep their shares.
        most_w = self._most_w()
        for price in self._prices():
            is_known = "watts" in price and price.get("watts_origin", price["origin"]) != "assumed"
            share = price.get("watts", most_w) / most_w if most_w else 1
            price["watts"] = _short(share * busy_w * file.efficiency)
            price["watts_origin"] = "derived" if is_known else "assumed"
        return fit.volts_slope

    def _idle(self, board_w: float, origin: Mapping[str, str]) -> None:
        """The CPU's idle power takes in the memory and the board, so it makes up the total."""
        file, cpu = self._file, self._file.cpu
        others_w = file.idle_w * file.efficiency - (file.processors[cpu].idle_w or 0)
        if (own_w := board_w * file.efficiency - others_w) < -1e-9:
            raise InputError(
                f"it idles at {board_w:.3g} W, which is less than {file.name} draws without its "
                "CPU: start from a platform that is more like your board"
            )
        for processor in self._data["processors"].values():
            processor.setdefault("idle_w", 0)
        self._data["processors"][cpu] |= {"idle_w": _short(max(own_w, 0)), **origin}

    def _network(self, rows: Rows) -> None:
        scaling = self._processor.get("clock") and Scaling(**self._processor["clock"])
        slower = [scaling.factors(row.mhz)[0] if row.mhz else 1 for row in rows]
        top_ms = column(rows, "ms") / slower / column(rows, "gmacs")
        rate, source = self._processor["network"], f"the speed {self._derived['source']}"
        rate |= {"gmac_ms": _short(fmean(top_ms)), "call_ms": 0, **self._derived, "source": source}
        if any(row.watts for row in rows):
            rate["watts_origin"] = "derived"

    def _heat(self, rows: Rows) -> None:
        if bare := next((row for row in rows if row.watts is None), None):
            raise InputError(f"line {bare.line} has no watts, which the fit of the heat needs")
        air_c = [row.ambient_c for row in rows if row.ambient_c is not None]
        watts = column(rows, "watts") * self._file.efficiency - self._loads_w
        fit, old = fit_heat(rows, watts, fmean(air_c) if air_c else None), self._old.heat
        if not (fit.tau_s or old):
            log.warning("The table has no log over time, so %g s to warm is assumed.", TAU_S)
        self._processor.setdefault("heat", {}).update(
            self._derived,
            c_per_w=_short(fit.c_per_w),
            tau_s=_short(fit.tau_s or (old.tau_s if old else TAU_S)),
            offset_c=round(fit.cold_c - fmean(air_c or [AMBIENT_C]), 2),
            heated_by=[name for name in self._file.processors if name != self._name],
            origin="derived" if fit.tau_s or (old and old.origin != "assumed") else "assumed",
        )

    def _most_w(self) -> float:
        return max((price.get("watts", 0) for price in self._prices()), default=0)

    def _prices(self) -> Iterator[dict[str, Any]]:
        """Yield the processor's steps, and its network rate."""
        entries = [entry for task in self._data["tasks"].values() for entry in task.values()]
        steps = [*(s for entry in entries for s in entry["steps"]), *self._data["host"].values()]
        yield from (step for step in steps if step["on"] == self._name)
        if "network" in self._processor:
            yield self._processor["network"]


def _volts(rows: Rows, clocks_mhz: list[float], old: Scaling | None) -> dict[float, float]:
    """Return the volts of every clock, from the table or else the platform, or none."""
    given = {mhz: [row.volts for row in rows if row.mhz == mhz and row.volts] for mhz in clocks_mhz}
    if any(given.values()):
        if bare := next((mhz for mhz in given if not given[mhz]), None):
            raise InputError(f"it has no volts for {bare:g} MHz: give them for all clocks, or none")
        return {mhz: _short(fmean(volts)) for mhz, volts in given.items()}
    known = {point.mhz: point.volts for point in (old.points if old else ()) if point.volts}
    return {mhz: known[mhz] for mhz in clocks_mhz} if known.keys() >= given.keys() else {}


def _short(value: float) -> float:
    return float(f"{value:.4g}")


def describe(file: PlatformFile, processor: str | None) -> list[list[str]]:
    """Return the figures that a table can fit, each with its value and origin."""
    cpu, part = file.processors[file.cpu], file.processors[(processor or file.cpu).lower()]
    rows = [] if cpu.idle_w is None else [["Idle", f"{file.idle_w:.3g} W", cpu.origin]]
    if clock := part.clock:
        for mhz in clock.clocks_mhz:
            value = "time x {:.2f}, watts above idle x {:.2f}".format(*clock.factors(mhz))
            rows.append([f"{mhz:g} MHz", value, clock.origin])
    if heat := part.heat:
        rows.append(["Heat", f"{heat.c_per_w:.3g} C a watt, in {heat.tau_s:.3g} s", heat.origin])
    return rows
