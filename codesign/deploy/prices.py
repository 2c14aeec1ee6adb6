"""The platform file that a deployed run goes by: the one given, as far as this machine has it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from codesign.core.errors import InputError
from codesign.core.frames import Size
from codesign.core.objects import CONFIRM
from codesign.deploy.hardware import Hardware
from codesign.deploy.power.manager import Controls
from codesign.deploy.ways import cpu_watts
from codesign.detectors.loading import Detectors
from codesign.platforms.file import Implementation, PlatformFile
from codesign.platforms.offer import Veto, offer
from codesign.platforms.profile import Way

Host = Callable[[], PlatformFile]
"""Returns this machine's own profile, which it may have to make first."""


class Prices(NamedTuple):
    file: PlatformFile
    notes: list[str]
    """What was added or left out."""


def prices_for(
    given: PlatformFile, host: Host, detectors: Detectors, sizes: Sequence[Size], hardware: Hardware
) -> Prices:
    """The profile fills the gaps that would leave the board unused, or nothing to fall back on."""
    devices, gauge = hardware
    file = given.model_copy(update={"design": devices.design})
    notes: list[str] = []
    if devices.design and not any(each.kind == "fpga" for each in file.processors.values()):
        file = _with_board(file, host(), notes)
    for task in dict.fromkeys([*file.tasks, *detectors.chosen]):
        ways = _ways(file, task, detectors, sizes[0], devices.veto)
        is_run = task != CONFIRM or detectors.settings.network
        if is_run and not any(way.kinds == {"cpu"} for way in ways):
            file = _with_fallback(file, host(), task, notes)
    profiles = [offer(file, detectors, size, veto=devices.veto) for size in sizes]
    notes += [refusal for profile in profiles for refusal in profile.refusals]
    used = {step.on for profile in profiles for step in profile.file.prices}
    absent = [
        name
        for name, processor in file.processors.items()
        if name not in used and not devices.drives(processor.kind)
    ]
    if absent:
        notes.append(f"Left out, idle power too, as nothing runs there: {', '.join(absent)}.")
    if unpriced := [work for work in ("decode", "register", "track") if work not in file.host]:
        notes.append(
            f"{file.name} has no price for {', '.join(unpriced)}: with no meter, "
            "their time is charged at the mean watts of its CPU's steps."
        )
    processors = {name: each for name, each in file.processors.items() if name not in absent}
    return Prices(gauge.with_idle(file.model_copy(update={"processors": processors})), notes)


def with_controls(prices: Prices, controls: Controls | None) -> tuple[Prices, Controls]:
    """Return the platform less the sleep that will not happen, and the controls that it uses.

    `controls` are what this machine offers, or None without `--manage-power`.
    """
    file, notes = prices.file, list(prices.notes)
    offered, clock = controls or Controls(), file.processors[file.cpu].clock
    used = Controls(offered.clusters if clock else (), offered.suspender if file.suspend else None)
    lacks = [
        *([] if clock else [f"{file.name} lists no clocks for its CPU"]),
        *([] if offered.clusters else ["this machine has no cpufreq"]),
        *([] if file.suspend else [f"{file.name} has no [suspend]"]),
        *([] if offered.suspender else ["this machine has no timed suspend"]),
    ]
    managed = [name for name, has in zip(("clock", "suspend"), used, strict=True) if has]
    if controls and not managed:
        raise InputError(f"--manage-power has nothing to manage: {', and '.join(lacks)}")
    if controls:
        notes.append(
            "; ".join([f"The machine's {' and '.join(managed)} followed the run", *lacks]) + "."
        )
    elif file.suspend:
        notes.append("The machine was not suspended: that needs --manage-power.")
    if sleepers := [name for name, processor in file.processors.items() if processor.sleep]:
        notes.append(f"Left out, as a run cannot command them: the sleep of {', '.join(sleepers)}.")
    processors = {name: p.model_copy(update={"sleep": ()}) for name, p in file.processors.items()}
    update = {"processors": processors, "suspend": file.suspend if used.suspender else None}
    return Prices(file.model_copy(update=update), notes), used


def _ways(file: PlatformFile, task: str, detectors: Detectors, size: Size, veto: Veto) -> list[Way]:
    try:
        return list(offer(file, detectors, size, veto=veto, only=task).ways.get(task, {}).values())
    except InputError:  # nothing can run it
        return []


def _with_board(file: PlatformFile, host: PlatformFile, notes: list[str]) -> PlatformFile:
    board = {name: each for name, each in host.processors.items() if each.kind == "fpga"}
    file = file.model_copy(update={"processors": board | file.processors})
    file = file.model_copy(update={"links": host.links | file.links})
    for task in file.tasks:
        entries = host.implementations(task).items()
        file = _with(file, task, {n: e for n, e in entries if e.places & board.keys()}, notes)
    return file


def _with_fallback(
    file: PlatformFile, host: PlatformFile, task: str, notes: list[str]
) -> PlatformFile:
    entries = host.implementations(task).items()
    return _with(file, task, {n: e for n, e in entries if e.places == {host.cpu}}, notes)


def _with(
    file: PlatformFile, task: str, entries: dict[str, Implementation], notes: list[str]
) -> PlatformFile:
    """Return a platform with some of the profile's implementations, moved to its own CPU."""
    cpu, own = file.cpu, file.tasks.get(task, {})
    lent = {"watts": cpu_watts(file), "watts_origin": "assumed"} if file.has_watts else {}
    added = {}
    for name, entry in entries.items():
        steps = tuple(
            step.model_copy(update={"on": cpu} | (lent if step.watts is None else {}))
            if step.on == "cpu"
            else step
            for step in entry.steps
        )
        added[f"{name}-host" if name in own else name] = entry.model_copy(update={"steps": steps})
    if added:
        notes.append(f"Added for {task}, at this machine's profiled times: {', '.join(added)}.")
    return file.model_copy(update={"tasks": {**file.tasks, task: own | added}})
