"""A profile as a file: the user's own, and the quick one that `deploy` keeps."""

import hashlib
import logging
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from codesign.core.errors import InputError
from codesign.core.files import write_text
from codesign.core.paths import PACKAGE, cache_dir
from codesign.core.pyramid import PAPER_LEVELS
from codesign.deploy.hardware import Hardware
from codesign.deploy.profiling.measuring import NoFrameError, measure
from codesign.deploy.sources.opening import Live, Source
from codesign.detectors.loading import Detectors
from codesign.hog.placements import PLACEMENTS
from codesign.platforms.file import PlatformFile, StepPrice, load_platform
from codesign.runtime.options import RunOptions
from codesign.runtime.setup import settings_for

log = logging.getLogger(__name__)

QUICK_PROFILE_S = 2.0
PREFACE = """\
# Made by `codesign profile`. The times hold for this machine, and for the models and settings of
# that run. Where `idle_w` and `watts` are missing there was no meter: add your own to get energy.

"""
_FITTED_PREFACE = "# Made by `codesign profile`, from another platform and a table.\n\n"


def platform_text(file: PlatformFile, is_timed: bool = True) -> str:
    return (PREFACE if is_timed else _FITTED_PREFACE) + file.to_toml()


def profiled_once(
    options: RunOptions,
    detectors: Detectors,
    hardware: Hardware,
    source: Source,
    may_wait: Callable[[], bool] = lambda: False,
) -> PlatformFile:
    """A camera that sends nothing meanwhile is tried again, for as long as `may_wait` allows."""
    devices, gauge = hardware
    facts = [
        socket.gethostname(),
        devices.backend.threads,
        devices.kinds,
        devices.gpu and devices.gpu.name,
        devices.design,
        devices.board.name,
        [meter.name for meter in gauge.meters],
        detectors.hog.digest,
        {task: (each.name, each.digest) for task, each in detectors.chosen.items()},
        settings_for(options).model_dump(exclude={"anomaly", "scoring"}),
        source.clip.size,
    ]
    digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    path = cache_dir("profiles", PACKAGE.rglob("*.py")) / digest / "host.toml"
    if path.exists():
        return load_platform(path)
    log.warning("Profiling this machine. `codesign profile` does it more closely.")
    file = None
    while not file:
        try:
            file = measure(options, detectors, hardware, source, QUICK_PROFILE_S)
        except NoFrameError:
            if not (isinstance(source, Live) and may_wait()):
                raise
            log.warning("%s sends no video to profile with. Waiting for it.", source.address.shown)
    # A user's class has no digest, so nothing could tell that its price had gone stale.
    if not devices.failures and all(each.digest for each in detectors.chosen.values()):
        with suppress(OSError):  # a full cache costs only the next start's time
            write_text(path, platform_text(file))
    return file


def price_rows(file: PlatformFile) -> list[list[str]]:
    """Return each implementation's time and power for the reference frame, and the host's."""

    def row(work: str, name: str, steps: Sequence[StepPrice], levels: int) -> list[str]:
        times_ms = [sum(step.times_ms.values()) + step.level_ms * (levels - 1) for step in steps]
        watts = [step.watts for step in steps if step.watts is not None]
        first, power = steps[0], "unknown"
        if len(watts) == len(steps) and max(times_ms) > 0:
            power = f"{fmean(watts, times_ms):.1f}, {first.watts_origin or first.origin}"
        return [work, name, f"{sum(times_ms):.2f}, {first.origin}", power]

    rows = [
        row(task, name, entry.steps, PAPER_LEVELS if entry.detector in PLACEMENTS else 1)
        for task in file.tasks
        for name, entry in file.implementations(task).items()
        if entry.steps
    ]
    return rows + [row(work, step.on, [step], 0) for work, step in file.host.items()]


def check_replaceable(path: Path) -> None:
    """Refuse to let a profile replace anything but an earlier one."""
    if path.exists() and not (path.is_file() and _starts_as_profile(path)):
        raise InputError(f"{path} exists and is not a profile: choose another name for the output")


def _starts_as_profile(path: Path) -> bool:
    with path.open("rb") as file:
        return PREFACE.encode().startswith(file.read(len("# Made by `codesign profile`")))
