"""The platform file: its parts, and the steps of each implementation with their prices."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from codesign.core.objects import MOTION
from codesign.core.paths import StrPath, shipped_or_file
from codesign.core.records import Record, changed, check_version, lowered, read_toml, validate
from codesign.devices.design import Design
from codesign.hog.placements import PLACEMENTS
from codesign.platforms.migration import OLD_HOG, OLD_NAMES, from_version_1
from codesign.platforms.parts import (
    KINDS,
    MAX_PARTS,
    Figures,
    Load,
    Ms,
    Name,
    Origin,
    Processor,
    Sleep,
    Supply,
    Watts,
)

VERSION = 2
MAX_TASKS = 12
MACHINE, SUPPLY = "machine", "supply"
"""The names under which results list a suspended machine, and the supply's loss."""

HostWork = Literal["decode", "register", "mixture", "track", "spot_check", "stream"]


def _is_a_place(name: str, info: ValidationInfo) -> str:
    """A processor that is named after its kind may be left out, with all that needs it."""
    places = (info.context or {}).get("places")
    if places is not None and name not in (*places, *KINDS):
        raise ValueError(f"must be one of its processors or links: {', '.join(places)}")
    return name


Place = Annotated[Name, AfterValidator(_is_a_place)]


class Link(Record):
    between: tuple[Place, Place]


class StepPrice(Figures):
    """A stage on a processor, or a transfer on a link."""

    name: Name
    on: Place
    ms: Ms = 0
    """For the reference frame, and in proportion to the pixels for other work: see `Way.amount`."""
    fixed_ms: Ms = 0
    level_ms: Ms = 0
    """For each pyramid level or crop, however small."""
    frame_ms: Ms = 0
    """For the reference frame, and in proportion to a frame's pixels however few are scanned."""
    watts: Watts | None = None
    """Above idle. None if they are not known."""
    watts_origin: Origin | None = None
    """Where it differs from the time's."""

    @property
    def times_ms(self) -> dict[str, float]:
        return {key: getattr(self, key) for key in ("ms", "fixed_ms", "level_ms", "frame_ms")}

    @property
    def is_for_frame(self) -> bool:
        """Whether it is the same for any regions of a frame, as sending the frame is."""
        return bool(self.frame_ms) and not (self.ms or self.level_ms)

    @property
    def is_assumed(self) -> bool:
        return "assumed" in (self.origin, self.watts_origin)


class Implementation(Record):
    detector: str = ""
    """One of HOG's placements, `net`, an ONNX file, or the name of a model that a run is given.
    By default, it is the implementation's own name."""
    steps: tuple[StepPrice, ...] = Field(default=(), max_length=MAX_PARTS)
    on: Place | None = None
    """In place of `steps`, the processor from whose speed a network's price is derived."""
    origin: Origin = "assumed"
    """Of the total time and power, where that is known better than the steps are."""
    source: str = ""
    gmacs: float | None = Field(default=None, gt=0)
    """Of the network that the steps were timed with. Another's price is scaled from them."""
    miss_rate_percent: float | None = Field(default=None, ge=0, le=100)
    """A published one, which only the `paper` settings use."""

    @model_validator(mode="after")
    def _takes_time(self) -> Self:
        if bool(self.steps) == bool(self.on):
            raise ValueError("give either its `steps`, or the processor that a network runs `on`")
        if self.steps and not any(any(step.times_ms.values()) for step in self.steps):
            raise ValueError("its steps take no time: give `ms` or `fixed_ms`")
        return self

    @property
    def places(self) -> set[str]:
        return {self.on} if self.on else {step.on for step in self.steps}


def _was_known(name: str, info: ValidationInfo) -> str:
    if (info.context or {}).get("is_old") and name not in OLD_NAMES:
        raise ValueError(f"version 1 has only {', '.join(OLD_HOG)}, and c and g for motion")
    return name


_Named = Annotated[Name, AfterValidator(_was_known)]
Implementations = Annotated[dict[_Named, Implementation], Field(max_length=MAX_PARTS)]


class PlatformFile(Record):
    version: Literal[2]
    name: str
    note: str = ""
    """What a reader of its results must know. Every summary repeats it."""
    ranked: bool = True
    """Whether its energy may be compared with another platform's."""
    overlap: bool = False
    """Whether different jobs may use different processors and links at the same time."""
    share_steps: bool = False
    """Whether equal steps of two jobs on the same pixels run only once."""
    reference_ms: float | None = Field(default=None, ge=1e-6, le=1e6)
    """What a fixed load took when the machine was profiled. `deploy` tells its drift from that."""
    processors: dict[Name, Processor] = Field(max_length=MAX_PARTS)
    links: dict[Name, Link] = Field(default={}, max_length=MAX_PARTS)
    suspend: Sleep | None = None
    """Of all the processors together."""
    loads: dict[Name, Load] = Field(default={}, max_length=MAX_PARTS)
    supply: Supply | None = None
    tasks: dict[Name, Implementations] = Field(min_length=1, max_length=MAX_TASKS)
    host: dict[HostWork, StepPrice] = {}
    """A step's `ms` is for each frame that is decoded, each that registration shifts, each mode
    after the first that motion tries at its mean pixel, and each track.
    With `stream`, the camera is one: every frame that arrives costs that, used or not."""
    design: Design | None = None
    """What the FPGA holds. With none, it has the default word lengths and suits any model."""

    @property
    def cpu(self) -> str:
        """The name of the processor that does the host's work."""
        return next(name for name, each in self.processors.items() if each.kind == "cpu")

    @property
    def efficiency(self) -> float:
        return self.supply.efficiency if self.supply else 1.0

    @property
    def idle_w(self) -> float:
        """What the supply takes while the machine is awake and at rest, with one camera."""
        return self.idle_w_with(1)

    def idle_w_with(self, cameras: int) -> float:
        loads_w = self.loads_w("always", cameras) + self.loads_w("awake", cameras)
        return (self.processors_w + loads_w) / self.efficiency

    @property
    def processors_w(self) -> float:
        return sum(processor.idle_w or 0.0 for processor in self.processors.values())

    def loads_w(self, when: str, cameras: int) -> float:
        chosen = (load for load in self.loads.values() if load.when == when)
        return sum(load.watts * cameras**load.per_camera for load in chosen)

    def stream_w(self, duty: float) -> float:
        """Return what decoding streams draws, if it keeps `duty` cores busy."""
        return duty * (self.host["stream"].watts or 0.0) if "stream" in self.host else 0.0

    @property
    def resources(self) -> list[str]:
        """The processors, and the links that have a processor at both ends."""
        present = self.processors.keys()
        links = [name for name, link in self.links.items() if present >= set(link.between)]
        return [*present, *links]

    @property
    def prices(self) -> list[StepPrice]:
        entries = [entry for task in self.tasks for entry in self.implementations(task).values()]
        return [*(step for entry in entries for step in entry.steps), *self.host.values()]

    @property
    def has_watts(self) -> bool:
        idle = [processor.idle_w for processor in self.processors.values()]
        return None not in [*idle, *(price.watts for price in self.prices)]

    @property
    def why_unranked(self) -> str | None:
        """Why its energy cannot be compared with another platform's, though its watts are known."""
        if not self.host:
            return "it has no [host] prices, so the host's work is free"
        return None if self.ranked else "its file says `ranked = false`"

    def implementations(self, task: str) -> dict[str, Implementation]:
        """Return a task's implementations, less those that need a processor that is left out."""
        resources, kinds = set(self.resources), {p.kind for p in self.processors.values()}
        return {
            name: entry
            for name, entry in self.tasks.get(task, {}).items()
            if entry.places <= resources and kinds >= set(PLACEMENTS.get(entry.detector, ()))
        }

    def to_toml(self) -> str:
        data = self.model_dump(exclude={"name"}, exclude_defaults=True)
        if self.design:  # in full, so that the file keeps its meaning if a default changes
            data["design"] = self.design.model_dump()
        return tomli_w.dumps(data)

    @field_validator("processors", mode="before")
    @classmethod
    def _kinds_from_names(cls, processors: Any) -> Any:
        if not isinstance(processors, dict):
            return processors
        return {
            name: {"kind": name} | entry if name in KINDS and isinstance(entry, dict) else entry
            for name, entry in processors.items()
        }

    @field_validator("suspend", mode="after")
    @classmethod
    def _saves_power(cls, suspend: Sleep | None, info: ValidationInfo) -> Sleep | None:
        idle = [processor.idle_w for processor in info.data.get("processors", {}).values()]
        if suspend and idle and None not in idle and (fault := suspend.fault_beside(sum(idle))):
            raise ValueError(fault)
        return suspend

    @field_validator("tasks", mode="after")
    @classmethod
    def _detectors_from_names(cls, tasks: dict[str, Implementations]) -> dict[str, Implementations]:
        return {
            task: {
                name: entry.model_copy(update={"detector": _detector(task, name, entry)})
                for name, entry in entries.items()
            }
            for task, entries in tasks.items()
        }

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if faults := self._faults():
            raise ValueError("; ".join(faults))
        return self

    def _faults(self) -> list[str]:
        faults = []
        if not any(processor.kind == "cpu" for processor in self.processors.values()):
            faults.append("a platform needs [processors.cpu], or another processor of that kind")
        names = [*self.processors, *self.links, *self.loads, MACHINE, SUPPLY]
        faults += [f"two parts have the name {n!r}" for n in sorted({*names}) if names.count(n) > 1]
        for name, processor in self.processors.items():
            others = set(processor.heat.heated_by if processor.heat else ())
            for other in sorted(others - {*self.processors, *KINDS}):
                faults.append(f"processors.{name}.heat.heated_by: {other!r} is no processor")
        for task, entries in self.tasks.items():
            if not self.implementations(task):
                faults.append(f"no {task} implementation runs on {', '.join(self.processors)}")
            for name, entry in entries.items():
                is_network = task != MOTION and entry.detector not in PLACEMENTS
                if entry.on and (not is_network or entry.on in self.links):
                    faults.append(f"tasks.{task}.{name}: `on` is for a network on a processor")
        for work, step in self.host.items():
            if step.on not in self.resources:
                faults.append(f"host.{work}: it is on {step.on!r}, which the platform lacks")
        return faults


def _detector(task: str, name: str, entry: Implementation) -> str:
    given = "" if task == MOTION else entry.detector or name
    return given if Path(given).suffix else given.lower()


PlatformSource = PlatformFile | Mapping[str, Any] | StrPath


def load_platform(source: PlatformSource, changes: Mapping[str, Any] | None = None) -> PlatformFile:
    """Return a shipped platform by its name, or the one in a file or a dict, with any changes."""
    label: object
    if isinstance(source, PlatformFile):
        data, label = source.model_dump(exclude_none=True), source.name
    elif isinstance(source, Mapping):
        data, label = {"version": VERSION, "name": "platform"} | lowered(source), "the platform"
    else:
        label = path = shipped_or_file("platform", source, "models/platforms")
        data = {"name": path.stem} | read_toml(path)
        _locate_models(data, path.parent)
    check_version(data, VERSION, label)
    is_old = data.get("version") == 1
    file = _validated(from_version_1(data) if is_old else data, label, is_old)
    if not changes:
        return file
    data = file.model_dump(exclude_none=True)
    changes = _assumed(data, changes) | dict(changes)
    new = ["supply", "suspend", *(key.rpartition(".")[0] for key in changes if key[:6] == "loads.")]
    return _validated(changed(data, changes, "platform", new), "--set")


def _assumed(data: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, str]:
    """Return the changes that say of each new number that it is no longer its source's."""
    origins = {}
    for key in (key for key, value in changes.items() if type(value) in (int, float)):
        *tables, name = key.split(".")
        inner, owner = (
            data,
            [] if tables[:1] not in (["supply"], ["loads"], ["suspend"]) else tables,
        )
        for depth, part in enumerate(tables, start=1):
            rows = inner if isinstance(inner, dict) else dict(enumerate(inner))
            inner = next((row for at, row in rows.items() if str(at) == part), {})
            if not isinstance(inner, dict | tuple):
                break
            if "origin" in inner:
                owner = tables[:depth]
                if "steps" in inner:  # its total was known better than its steps
                    origins[".".join([*owner, "origin"])] = "assumed"
        which = "wake_origin" if name.startswith(("enter_", "leave_")) else "origin"
        if owner:
            origins |= {".".join([*owner, which]): "assumed", ".".join([*owner, "source"]): "--set"}
    return origins


def _validated(data: dict[str, Any], label: object, is_old: bool = False) -> PlatformFile:
    tables = (data.get(key) for key in ("processors", "links"))
    places = [name for table in tables if isinstance(table, dict) for name in table]
    # Version 1 has its tasks at the top, and a message must name the key that the user wrote.
    context = {"places": places, "is_old": is_old}
    return validate(PlatformFile, data, label, context, "tasks" if is_old else None)


def _locate_models(data: Any, folder: Path) -> None:
    """Make the path of each model that a platform file names start from its folder."""
    for key, value in data.items() if isinstance(data, dict) else ():
        if key == "detector" and isinstance(value, str):
            is_file = value.lower().endswith((".onnx", ".toml"))
            data[key] = str(folder / value) if is_file else value
        else:
            _locate_models(value, folder)
