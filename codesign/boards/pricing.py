"""A host's platform, with this core in an FPGA beside it.

The core's times are measured in simulation, and its watts follow its size. All else is the host's.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from codesign.core.errors import InputError
from codesign.core.objects import OBJECTS
from codesign.core.pyramid import pixel_count
from codesign.devices.design import CLOCK_HZ, LINK_BYTES_PER_S, Pipeline
from codesign.hdl.parts import home_part
from codesign.hdl.report import Report
from codesign.hdl.timing import Pass, levels_of
from codesign.hog.model import load_views
from codesign.hog.placements import PLACEMENTS
from codesign.platforms.file import Implementation, Link, PlatformFile, StepPrice, load_platform
from codesign.platforms.jobs import REFERENCE_SIZE
from codesign.platforms.parts import Origin, Processor

FIXED_SHARE = 0.5
"""Of a part's working watts: the link, the clocks and the host's driver. Assumed."""
SCALING_SHARE = 0.1
"""Of `ccc` for pedestrians, where a host gives no split: 0.51 of 5.05 ms, measured on x86-64."""
SEND = {"name": "send levels", "ms": 2.9, "fixed_ms": 0.1, "watts": 0.4, "origin": "assumed"}
"""Copying at 1.2 GB/s, for a host that has no price for it."""
GPU_UPLOAD_BYTES_PER_S = 1.3e9
"""The rate that the `paper` platform assumes for histograms."""

MARK = "# Made by `codesign rtl report -o`"
_NOTE = (
    "The FPGA's times come from simulating its RTL, and its watts are assumed. No board has run it."
)
_PYRAMID_PX = pixel_count(levels_of(REFERENCE_SIZE))
_FRAME_SHARE = math.prod(REFERENCE_SIZE) / _PYRAMID_PX


def platform_text(host: PlatformFile, report: Report) -> str:
    return (
        f"{MARK}: the platform `{host.name}`, with this project's RTL in\n"
        f"# an {report.part.name}, at {report.clock_hz / 1e6:g} MHz over a "
        f"{_link_bytes_per_s(report) / 1e6:g} MB/s link.\n\n{platform_for(host, report).to_toml()}"
    )


def check_host(host: PlatformFile) -> None:
    if not any(task in host.tasks for task in OBJECTS):
        raise InputError(f"{host.name} has no {' or '.join(OBJECTS)} task for the core to run")


def platform_for(host: PlatformFile, report: Report) -> PlatformFile:
    """Whatever HOG the host ran on an FPGA gives way to this core's."""
    check_host(host)
    pricing = _Pricing(host, report)
    tables = {task: pricing.table(task) for task in OBJECTS if task in host.tasks}
    changes = {
        "note": host.note if _NOTE in host.note else f"{host.note} {_NOTE}".strip(),
        "share_steps": True,
        "processors": host.processors | {pricing.fpga: pricing.processor},
        "links": host.links | {pricing.link: Link(between=(host.cpu, pricing.fpga))},
        "tasks": host.tasks | tables,
        "design": report.design,
    }
    return load_platform(host.model_copy(update=changes))


def working_watts(report: Report) -> float:
    """Return the FPGA's watts above idle."""
    part, power = report.part, report.part.power
    growth = fmean(part.shares(report.resources).values()) / power.share
    growth *= report.clock_hz / part.clock_hz
    return power.working_w * (FIXED_SHARE + (1 - FIXED_SHARE) * growth)


def _link_bytes_per_s(report: Report) -> float:
    """The simulated link keeps pace with the core, so it slows when that does."""
    return LINK_BYTES_PER_S * report.clock_hz / CLOCK_HZ


def _named(steps: Sequence[StepPrice], name: str) -> StepPrice | None:
    return next((step for step in steps if step.name == name), None)


def _price(
    name: str, on: str, watts: float | None, origin: Origin = "derived", **times_ms: float
) -> StepPrice:
    """`origin` is the time's. The watts are always assumed."""
    step = {"name": name, "on": on, "origin": origin} | {
        k: round(t, 3) for k, t in times_ms.items()
    }
    power = {} if watts is None else {"watts": round(watts, 2), "watts_origin": "assumed"}
    return StepPrice.model_validate(step | power)


class _Pricing:
    """Prices the implementations with an `f` stage, where the host prices their other stages."""

    def __init__(self, host: PlatformFile, report: Report) -> None:
        self._host, self._report, self._watts = host, report, working_watts(report)
        self.fpga = next((n for n, each in host.processors.items() if each.kind == "fpga"), "fpga")
        joining = (n for n, link in host.links.items() if {*link.between} == {host.cpu, self.fpga})
        self.link = next(joining, f"{self.fpga}-link")
        own = _named([*self._steps("ped", "cff"), *self._steps("car", "cff")], "send levels")
        self._send = own or StepPrice.model_validate(SEND | {"on": self.link})

    @property
    def processor(self) -> Processor:
        """An FPGA that the host has keeps its figures, unless it is known to be another part."""
        part, own = self._report.part, self._host.processors.get(self.fpga)
        if own and home_part(self._host.name) in (None, part):
            return own
        return Processor(kind="fpga", idle_w=part.power.idle_w, origin="assumed")

    def table(self, task: str) -> dict[str, Implementation]:
        timing = self._report.timing
        scores = [
            _price("histogram and classify", self.fpga, self._watts, ms=self._ms(timing.scores))
        ]
        passes = self._block_passes(task)
        blocks = [step for each in passes.items() for step in self._block_steps(*each)]
        on_cpu, on_gpu = (_named(self._steps(task, n), f"{task} classify") for n in ("ccc", "ggg"))
        made = {"cff": self._fed_by_cpu(scores), "gff": self._fed_by_gpu(scores)}
        if on_gpu and (fed := self._fed_by_gpu(blocks)):
            ms = 1000 * sum(map(_feature_bytes, passes.values())) / GPU_UPLOAD_BYTES_PER_S
            upload = _price(f"upload {task} blocks", fed[0].on, fed[0].watts, "assumed", ms=ms)
            made["gfg"] = [*fed, upload, on_gpu]
        if on_cpu and (fed := self._fed_by_cpu(blocks)):
            made["cfc"] = [*fed, on_cpu]
        if timing.hits:
            made["fff"] = self._on_chip(timing.hits)
        ours = {name: self._entry(task, name, steps) for name, steps in made.items() if steps}
        return {
            name: entry
            for name, entry in (self._host.tasks[task] | ours).items()
            if name in ours or "fpga" not in PLACEMENTS.get(entry.detector, ())
        }

    def _found(self, task: str, detector: str) -> Implementation | None:
        entries = self._host.implementations(task).values()
        return next((entry for entry in entries if entry.detector == detector), None)

    def _steps(self, task: str, detector: str) -> Sequence[StepPrice]:
        return entry.steps if (entry := self._found(task, detector)) else ()

    def _entry(self, task: str, name: str, steps: Sequence[StepPrice]) -> Implementation:
        """The paper has no miss rate for this core, so its settings take the software's."""
        software = self._found(task, "ggg" if name[0] == "g" else "ccc")
        rate = software.miss_rate_percent if software else None
        return Implementation(detector=name, steps=tuple(steps), miss_rate_percent=rate)

    def _ms(self, timed: Pass) -> float:
        return 1000 * timed.cycles * _growth(timed) / self._report.clock_hz

    def _link_ms(self, size_bytes: float) -> float:
        return 1000 * size_bytes / _link_bytes_per_s(self._report)

    def _on_chip(self, hits: Pass) -> list[StepPrice]:
        """The whole frame goes up, however little of it is scanned.

        The scan's `ms` is what is left once the frame is there, as `Way.amount` takes it to be.
        """
        send, store_ms = self._send, self._link_ms(math.prod(REFERENCE_SIZE))
        times = {"frame_ms": send.ms * _FRAME_SHARE, "fixed_ms": send.fixed_ms + send.level_ms}
        scan_ms = self._ms(hits) - store_ms
        return [
            _price("send the frame", send.on, send.watts, "assumed", **times),
            _price("store the frame", self.fpga, self._watts, frame_ms=store_ms),
            _price("scale, histogram and classify", self.fpga, self._watts, ms=scan_ms),
        ]

    def _block_passes(self, task: str) -> dict[Pipeline, Pass]:
        """Return those of the shipped model. If the design is for another, its dearest one."""
        shipped = {Pipeline(view.geometry.bins, view.geometry.signed) for view in load_views(task)}
        built = dict(self._report.timing.blocks)
        return {p: built[p] for p in (sorted(shipped) if shipped <= built.keys() else [max(built)])}

    def _block_steps(self, pipeline: Pipeline, timed: Pass) -> list[StepPrice]:
        """The reply's bytes are charged to the link, and the rest of the cycles to the FPGA."""
        fetch_ms = min(self._link_ms(_feature_bytes(timed)), self._ms(timed))
        return [
            _price(f"histogram, {pipeline}", self.fpga, self._watts, ms=self._ms(timed) - fetch_ms),
            _price(f"fetch blocks, {pipeline}", self.link, self._watts, ms=fetch_ms),
        ]

    def _fed_by_gpu(self, steps: list[StepPrice]) -> list[StepPrice]:
        """The GPU's steps of the host's own `gff` leave the levels on the host."""
        scale = _named(self._steps("ped", "ggg"), "scale")
        off_fpga = (s for s in self._steps("ped", "gff") if s.on not in (self.fpga, self.link))
        fed = [step.model_copy(update={"watts": scale.watts}) for step in off_fpga] if scale else []
        return [*fed, self._send, *steps] if fed else []

    def _fed_by_cpu(self, steps: list[StepPrice]) -> list[StepPrice]:
        """Where steps cannot overlap, the FPGA's take in the scaling that goes on behind them."""
        if (scale := self._cpu_scaling()) is None:
            return []
        if self._host.overlap or scale.watts is None:
            return [scale, self._send, *steps]
        fpga_ms = sum(step.ms for step in steps)
        hidden_ms = min(scale.ms * (1 - _FRAME_SHARE), fpga_ms)  # the first level cannot be hidden
        watts = self._watts + scale.watts * hidden_ms / fpga_ms
        exposed = scale.model_copy(update={"ms": round(scale.ms - hidden_ms, 3)})
        return [exposed, self._send, *(_price(s.name, s.on, watts, ms=s.ms) for s in steps)]

    def _cpu_scaling(self) -> StepPrice | None:
        whole = self._steps("ped", "ccc") or self._steps("car", "ccc")
        if (own := _named(whole, "scale")) or not whole:
            return own
        ms = SCALING_SHARE * sum(step.ms for step in whole)
        return _price("scale", whole[0].on, whole[0].watts, ms=ms)


def _growth(timed: Pass) -> float:
    """Return how many times as many pixels the reference frame's pyramid has."""
    return _PYRAMID_PX / pixel_count(levels_of(timed.size))


def _feature_bytes(timed: Pass) -> float:
    return timed.feature_bytes * _growth(timed)
