"""The options of a run, as the user gave them. Commands, the API and sweeps all go by this list."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple, Self

from codesign.core.errors import InputError, unknown
from codesign.core.objects import CONFIRM, object_name
from codesign.core.paths import StrPath
from codesign.core.users_code import class_in_file, name_of


class Option(NamedTuple):
    """How commands and tables show an option."""

    flag: str
    title: str
    metavar: str
    help: str
    unit: str = ""
    """Of a number."""


def _option(default: Any, *shown: str) -> Any:
    return field(default=default, metadata={"shown": Option(*shown)})


@dataclass(frozen=True, eq=False)
class RunOptions:
    trace: tuple[StrPath, ...] = _option(
        (), "--trace", "Trace", "T", "A trace or any video (default: a generated street)."
    )
    clips: tuple[str, ...] = _option(
        (), "--clips", "Clips", "NAME_OR_TAG,...", "Run only these clips of the trace."
    )
    together: bool = _option(
        False, "--together", "Together", "", "The clips are cameras that run at once."
    )
    platform: Any = _option(
        "paper",
        "--platform",
        "Platform",
        "P",
        "paper (the default), ml605, pi5, pi5-hailo, orin-nano, kv260, imx8m, jetson, zynq, "
        "or a file.",
    )
    policy: Any = _option(
        "auto",
        "--policy",
        "Policy",
        "NAME",
        "auto (the default), power, speed, eco, credits such as accuracy=2,time=3,power=5, "
        "or FILE.py:NAME.",
    )
    settings: Any = _option("default", "--settings", "Settings", "S", "default, paper, or a file.")
    scene: Any = _option(
        None, "--scene", "Scene", "FILE", "A learned scene (default: learn during the run)."
    )
    camera: StrPath | None = _option(
        None, "--camera", "Camera", "FILE", "Ground points and zones, as TOML."
    )
    models: tuple[tuple[str, Any], ...] = _option(
        (),
        "--model",
        "Models",
        "OBJECT=M",
        "Your own detector of ped, car or any other object: a HOG model, ONNX or FILE.py:NAME.",
    )
    watch: tuple[str, ...] = _option(
        (), "--watch", "Watch", "KIND,...", "parked, wrong_way or presence (default: all)."
    )
    alarm_after: float | None = _option(
        None,
        "--alarm-after",
        "Alarm after",
        "SECONDS",
        "How long a vehicle may stand (default: 60; with --settings paper, 10).",
        "s",
    )
    max_watts: float | None = _option(
        None, "--max-watts", "Budget", "W", "Limit the total mean power over any minute.", "W"
    )
    battery_wh: float | None = _option(
        None, "--battery-wh", "Battery", "WH", "Report how long this battery would last.", "Wh"
    )
    solar: StrPath | None = _option(
        None,
        "--solar",
        "Weather",
        "WEATHER",
        "With --battery-wh: the least panel for a year of TMY, EPW or PVGIS weather.",
    )
    set: tuple[tuple[str, Any], ...] = _option(
        (),
        "--set",
        "Set",
        "KEY=VALUE",
        "Change a value of the platform, settings or design, as platform.processors.cpu.idle_w=2.",
    )
    phase: float = 0.0
    """From 0 to 1: how far the policy's looks are shifted against the footage, in `simulate`."""
    folder: Path = Path()
    """From which relative paths start."""

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Take options in any form that the commands and the API do. None is the default."""
        for name in given.keys() - {each.name for each in fields(cls)}:
            raise unknown("option", name, OPTIONS)
        chosen: dict[str, Any] = {}
        for name, value in given.items():
            try:
                chosen |= {} if value is None else {name: _FORMS.get(name, _as_it_is)(value)}
            except InputError:
                raise
            except (AttributeError, TypeError, ValueError):
                raise InputError(f"{name} cannot be {value!r:.60}") from None
        return cls(**chosen)

    def located(self, given: Any) -> Any:
        """Return a path as seen from `folder`. A shipped name, or an object, stays as it is."""
        if not isinstance(given, str | PathLike) or self.folder == Path():
            return given
        path = Path(given)
        is_path = path.suffix or len(path.parts) > 1
        is_credits = "=" in str(given) and not class_in_file(given)
        return str(self.folder / path) if is_path and not is_credits else given

    def changes(self, root: str) -> dict[str, Any]:
        """Return what `set` changes in the platform, the settings or the design."""
        parts = ((key.partition("."), value) for key, value in self.set)
        return {rest: value for (first, _, rest), value in parts if first == root}

    @property
    def files(self) -> list[Path]:
        """The footage, and the scene, camera and weather files."""
        named = (*self.trace, self.scene, self.camera, self.solar)
        return [self.folder / name for name in named if isinstance(name, str | PathLike)]


OPTIONS: dict[str, Option] = {
    each.name: each.metadata["shown"] for each in fields(RunOptions) if each.metadata
}


def label(given: Any) -> str:
    """Return how results name a platform, policy, settings or model."""
    if isinstance(given, str | PathLike):
        return str(given)
    if isinstance(given, Mapping):
        is_flat = not any(isinstance(value, Mapping) for value in given.values())
        pairs = ",".join(f"{key}={value}" for key, value in given.items())
        return str(given.get("name", pairs if is_flat else "custom"))
    return str(getattr(given, "name", name_of(given)))


def _as_it_is(value: Any) -> Any:
    return value


def _several(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str | PathLike) else tuple(value)


def _path(value: Any) -> StrPath:
    fspath(value)
    return value


def _one(value: Any) -> Any:
    """Take a name, a file, a dict, a class or an object, but not several."""
    if hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, list | tuple | set | int | float):
        raise TypeError
    return value


def _flag(value: Any) -> bool:
    if value not in (False, True):
        raise ValueError
    return bool(value)


def _words(value: str | Sequence[str]) -> tuple[str, ...]:
    words = value.split(",") if isinstance(value, str) else value
    return tuple(word.strip() for word in words if word.strip())


def _pairs(flag: str, given: Any) -> list[tuple[str, Any]]:
    """Return the names and values in a dict, or in texts such as `car=mine.onnx`."""
    items: Iterable[Any] = given.items() if isinstance(given, Mapping) else _several(given)
    pairs = [item.partition("=")[::2] if isinstance(item, str) else item for item in items]
    pairs = [(name.strip().lower(), value) for name, value in pairs]
    for name, value in pairs:
        if not name or (isinstance(value, str) and not value):
            metavar = next(each.metavar for each in OPTIONS.values() if each.flag == flag)
            raise InputError(f"{flag} takes {metavar}, not {name or value!r}")
        if [each for each, _ in pairs].count(name) > 1:
            raise InputError(f"{flag} gives {name} twice: give it once")
    return pairs


def _models(given: Any) -> tuple[tuple[str, Any], ...]:
    pairs = _pairs("--model", given)
    return tuple((name if name == CONFIRM else object_name(name), model) for name, model in pairs)


def _changes(given: Any) -> tuple[tuple[str, Any], ...]:
    pairs = _pairs("--set", given)
    for key, _ in pairs:
        root, _, rest = key.partition(".")
        if root not in ("platform", "settings", "design") or not rest:
            raise InputError(f"--set {key}: a key starts with platform., settings. or design.")
    return tuple((key, _plain(value)) for key, value in pairs)


def _plain(value: Any) -> Any:
    """Return a value as a file would hold it, given as text, from NumPy or as it is."""
    if isinstance(value, str):
        return parse_value(value)
    return json.loads(json.dumps(value, default=lambda number: number.tolist()))


def parse_value(text: str) -> Any:
    """Return what a text means in TOML, or else the text: a word needs no quotes."""
    for spelling in (text, text.lower(), re.sub(r"^\s*([+-]?)\.", r"\g<1>0.", text)):
        try:
            return tomllib.loads(f"value = {spelling}")["value"]
        except (ValueError, RecursionError):
            continue
    return text.strip()


_FORMS: dict[str, Any] = {
    "trace": lambda value: tuple(map(_path, _several(value))),
    "together": _flag,
    "platform": _one,
    "policy": lambda value: fspath(value) if isinstance(value, PathLike) else _one(value),
    "settings": _one,
    "scene": _one,
    "camera": _path,
    "solar": _path,
    **{name: float for name, option in OPTIONS.items() if option.unit},
    "clips": _words,
    "watch": _words,
    "models": _models,
    "set": _changes,
}
