"""How a platform's implementations fall on the real machine's processors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from codesign.core.frames import Size
from codesign.deploy.devices import Devices
from codesign.platforms.file import PlatformFile
from codesign.platforms.jobs import Job
from codesign.platforms.parts import main_kind
from codesign.platforms.profile import Profile, Way
from codesign.runtime.setup import Setup


def usable(setup: Setup, size: Size, devices: Devices) -> Profile:
    """Return what the mapper is offered now: of the ways that were priced, those that work."""
    profile = setup.profile(size)
    if not (devices.dropped or devices.board.stands_for):
        return profile
    ways = {task: left for task, each in profile.ways.items() if (left := _left(each, devices))}
    tasks = {task: {name: way.entry for name, way in each.items()} for task, each in ways.items()}
    return replace(profile, ways=ways, file=profile.file.model_copy(update={"tasks": tasks}))


def _left(ways: Mapping[str, Way], devices: Devices) -> dict[str, Way]:
    left = {name: way for name, way in ways.items() if not way.kinds & devices.dropped}
    if devices.board.stands_for and any("fpga" in way.kinds for way in left.values()):
        left = {name: way for name, way in left.items() if "fpga" in way.kinds}
    if all(way.is_poor for way in left.values()):  # what they were poor beside has gone
        return {name: way._replace(is_poor=False) for name, way in left.items()}
    return left


def batches(profile: Profile, jobs: Sequence[Job]) -> list[tuple[Job, ...]]:
    """Group the jobs that can share work."""
    found: dict[object, tuple[Job, ...]] = {}
    for job in jobs:
        way = profile.ways[job.task][job.implementation]
        key = way.detector, way.search.variant, job.levels
        found[key] = (*found.get(key, ()), job)
    return list(found.values())


def place_of(file: PlatformFile, way: Way) -> str:
    """Return the processor to which an implementation's time is charged."""
    able = [name for name, each in file.processors.items() if each.kind == main_kind(way.kinds)]
    return next((name for name in able if name in way.entry.places), able[0])


def cpu_watts(file: PlatformFile) -> float:
    """Return the mean of what the CPU's steps draw, for work that has no watts of its own."""
    watts = [step.watts or 0.0 for step in file.prices if step.on == file.cpu]
    return sum(watts) / len(watts) if watts else 0.0
