"""Which implementations can run: on this platform, with these detectors, in frames of this size."""

from collections.abc import Callable, Mapping
from pathlib import Path

from codesign.core.errors import InputError
from codesign.core.frames import Size
from codesign.core.objects import CONFIRM, MOTION, sought_by
from codesign.core.pyramid import pixel_count
from codesign.detectors.accuracy import comparable
from codesign.detectors.interface import Detector, Regions, Search, Work
from codesign.detectors.loading import NET, NETWORK_SUFFIXES, Detectors
from codesign.detectors.network import Network
from codesign.devices.design import load_design
from codesign.hog.placements import PLACEMENTS, QUICK
from codesign.hog.quick import scanned
from codesign.platforms.deriving import derived, network_rate, rescaled
from codesign.platforms.file import Implementation, PlatformFile
from codesign.platforms.jobs import REFERENCE_SIZE, whole_pyramid
from codesign.platforms.parts import main_kind
from codesign.platforms.profile import Profile, Way

Veto = Callable[[Way], str | None]
"""Returns why a real machine cannot run an implementation, if it cannot."""

_REFERENCE = Regions(REFERENCE_SIZE)
_REFERENCE_LOOK = Regions(REFERENCE_SIZE, "close", ((300, 200, 120, 80),))
_PYRAMID = whole_pyramid(REFERENCE_SIZE)


def offer(
    file: PlatformFile,
    detectors: Detectors,
    size: Size = REFERENCE_SIZE,
    poor_ratio: float | None = None,
    veto: Veto = lambda _: None,
    only: str | None = None,
) -> Profile:
    """Return what can run, or `only` one task of it. Raises InputError if a task has nothing.

    With a `poor_ratio`, miss rates are the measured ones, and one that is so many times the best
    is poor. With none they are the file's, as in the paper.
    """
    ways: dict[str, dict[str, Way]] = {}
    refused: dict[tuple[str, str], list[str]] = {}
    for task in [only] if only else dict.fromkeys([*file.tasks, *detectors.chosen]):
        found = {}
        for name, entry in _entries(file, detectors, task).items():
            way = _way(file, detectors, task, entry, size)
            if reason := way if isinstance(way, str) else veto(way):
                refused.setdefault((task, reason), []).append(name)
            elif isinstance(way, Way):
                found[name] = way
        reasons = [reason for each, reason in refused if each == task]
        if found:
            ways[task] = _with_miss_rates(found, poor_ratio)
        elif task in detectors.chosen or (reasons and task != CONFIRM):
            why = reasons[0] if reasons else f"{file.name} has no implementation for its detector"
            raise InputError(f"nothing can run the {task} model: {why}")
    tasks = {task: {name: way.entry for name, way in each.items()} for task, each in ways.items()}
    refusals = [
        f"For {task}, {', '.join(names)} {'are' if names[1:] else 'is'} not offered: {reason}."
        for (task, reason), names in refused.items()
    ]
    return Profile(file.model_copy(update={"tasks": tasks}), ways, refusals)


def _entries(file: PlatformFile, detectors: Detectors, task: str) -> dict[str, Implementation]:
    """Return the implementations that a run wants: those of the user's model, if one is given."""
    entries, chosen = file.implementations(task), detectors.chosen.get(task)
    if chosen is None:
        is_wanted = detectors.settings.network or task != CONFIRM
        return {name: each for name, each in entries.items() if is_wanted or each.detector != NET}
    if not isinstance(chosen, Network):
        return {name: entry for name, entry in entries.items() if entry.detector in PLACEMENTS}
    # A pass costs the same whichever object it is for, so any task's price for this model holds.
    for priced in (task, *(other for other in file.tasks if CONFIRM not in (task, other))):
        entries = file.implementations(priced)
        if own := {name: entry for name, entry in entries.items() if _is_for(entry, chosen)}:
            return own
    return {
        f"{chosen.name}-{processor}": Implementation(detector=chosen.name, on=processor)
        for processor in file.processors
        if network_rate(file, processor)
    }


def _is_for(entry: Implementation, network: Network) -> bool:
    named = Path(entry.detector).stem if _names_a_file(entry) else entry.detector
    return named.lower() == network.name.lower() and entry.detector not in PLACEMENTS


def _names_a_file(entry: Implementation) -> bool:
    return entry.detector.lower().endswith(NETWORK_SUFFIXES)


def _way(
    file: PlatformFile, detectors: Detectors, task: str, entry: Implementation, size: Size
) -> Way | str:
    """Return an implementation as it will run, or why it cannot."""
    processors = entry.places & file.processors.keys()
    kinds: frozenset[str] = frozenset(file.processors[name].kind for name in processors)
    main = main_kind(kinds)
    if task == MOTION:
        return Way(entry, None, Search(task, main), kinds, REFERENCE_SIZE[0] * REFERENCE_SIZE[1])
    detector: Detector
    if isinstance(chosen := detectors.chosen.get(task), Network):
        detector, search = chosen, Search(sought_by(task), main)
    elif entry.detector in PLACEMENTS:
        detector, search = detectors.hog, Search(sought_by(task), entry.detector)
    elif entry.detector == NET and not detectors.settings.network:
        return "these settings have `detection.network = false`"
    elif entry.detector == NET or _names_a_file(entry):
        detector, search = detectors.network(entry.detector), Search(sought_by(task), main)
    else:
        return f"its detector {entry.detector!r} is not given: use --model {task}=FILE"
    if reason := detector.misfit(search, size):
        return reason
    kinds |= detector.needs(search.variant)
    if not isinstance(detector, Network):
        levels = scanned(_PYRAMID) if search.variant == QUICK else _PYRAMID
        pace = None
        if PLACEMENTS[search.variant].scale == "fpga":
            pace = (file.design or load_design()).pixels_per_clock
        return Way(entry, detector, search, kinds, pixel_count(levels), pixels_per_clock=pace)
    reference = reference_work(detector, search, task)
    gmacs = detector.gmacs(reference)
    if entry.on is None:
        entry = rescaled(entry, gmacs)
    elif gmacs is None:
        return f"{detector.name} has no price on {file.name}, and no `gmacs` to derive one from"
    elif rate := network_rate(file, entry.on):
        entry = derived(entry, f"{task if task == CONFIRM else 'run'} {detector.name}", gmacs, rate)
    else:
        return f"processors.{entry.on} has no `network` rate to derive a price from"
    return Way(entry, detector, search, kinds, pixel_count(reference))


def reference_work(network: Network, search: Search, task: str) -> Work:
    """Return the work that a network's `ms` and `gmacs` are for."""
    return network.plan(search, _REFERENCE_LOOK if task == CONFIRM else _REFERENCE)


def _with_miss_rates(ways: Mapping[str, Way], poor_ratio: float | None) -> dict[str, Way]:
    rates = comparable({n: w.detector.miss_rates(w.search) for n, w in ways.items() if w.detector})
    if poor_ratio is None:
        stated = {name: way.entry.miss_rate_percent for name, way in ways.items()}
        rates |= {name: rate for name, rate in stated.items() if rate is not None}
    # Between very good detectors, a ratio would turn a difference within the noise into a verdict.
    limit = 100 if poor_ratio is None else poor_ratio * max(min(rates.values(), default=0), 10)
    return {
        name: way._replace(miss_rate_percent=rates.get(name), is_poor=rates.get(name, 0) > limit)
        for name, way in ways.items()
    }
