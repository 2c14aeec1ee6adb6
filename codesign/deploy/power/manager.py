"""Applying the simulator's choices of clock and sleep to this machine, and undoing them."""

import fcntl
import logging
import math
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn

from codesign.core.errors import InputError
from codesign.deploy.clock import uptime_ns
from codesign.deploy.power.cpufreq import SETTINGS, Cluster, find_clusters
from codesign.deploy.power.suspend import Suspender, alarm_s
from codesign.platforms.file import PlatformFile
from codesign.platforms.profile import Clocks
from codesign.platforms.rest import Rest

log = logging.getLogger(__name__)

_ENDINGS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT


class Controls(NamedTuple):
    """What may be changed. By default, nothing."""

    clusters: Sequence[Cluster] = ()
    suspender: Suspender | None = None


class PowerManager:
    def __init__(
        self, file: PlatformFile, controls: Controls, may_sleep: Callable[[], bool] | None = None
    ) -> None:
        """`may_sleep` is asked before each suspend, and may take a moment to finish something."""
        self._file, self._may_sleep = file, may_sleep or (lambda: True)
        self._cpu = file.cpu
        self._scaling = file.processors[self._cpu].clock if controls.clusters else None
        self._clusters, self._suspender = controls
        self._rest = Rest(file)
        self._held_mhz: float | None = 0.0
        """None while the governor follows the load."""
        self._has_warned = False
        self.set_clocks({}, self._cpu)

    def plan_for(self, cameras: int, stream_duty: float) -> None:
        self._rest = Rest(self._file, cameras, stream_duty)

    def set_clocks(self, asked: Clocks, on: str) -> tuple[float | None, tuple[float, float]]:
        """Return the clock of a step, if it is known, and the factors of its time and watts."""
        if not (scaling := self._scaling):
            return None, (1.0, 1.0)
        least_mhz, most_mhz = scaling.clocks_mhz[0], scaling.clocks_mhz[-1]
        mhz = {"performance": most_mhz, "powersave": least_mhz}.get(scaling.governor)
        mhz = scaling.at_least(asked[self._cpu]) if self._cpu in asked else mhz
        for cluster in self._clusters if mhz != self._held_mhz else ():
            if mhz is None:
                cluster.follow_the_load(least_mhz, most_mhz)
            else:
                cluster.hold(mhz)
        self._held_mhz = mhz
        if on != self._cpu:
            return None, (1.0, 1.0)
        mhz = mhz or scaling.at_least(self._clusters[0].now_mhz)
        return mhz, scaling.factors(mhz)

    @contextmanager
    def flat_out(self) -> Iterator[None]:
        """Hold the highest clock, which prices are for, if the clock is managed."""
        self.set_clocks({self._cpu: math.inf}, self._cpu)
        yield
        self.set_clocks({}, self._cpu)

    def would_suspend(self, until_ns: int) -> bool:
        """Return whether to suspend now, to be awake at an uptime."""
        state = self._file.suspend
        if not (self._suspender and state and (seconds := self._alarm_s(until_ns))):
            return False
        # The shortest suspend that this alarm can give must pay.
        return bool(self._rest.plan(seconds - 1 + state.leave_ms / 1000)) and self._may_sleep()

    def suspend(self, until_ns: int) -> bool:
        """Return whether the machine was suspended."""
        if not (self._suspender and (seconds := self._alarm_s(until_ns))):
            return False
        try:
            self._suspender.suspend(seconds)
        except OSError as error:
            if not self._has_warned:
                log.warning("The machine stays awake for this rest: %s.", error.strerror or error)
            self._has_warned = True
            return False
        return True

    def _alarm_s(self, until_ns: int) -> int:
        assert self._file.suspend
        return alarm_s((until_ns - uptime_ns()) / 1e9, self._file.suspend)


def find_controls() -> Controls:
    return Controls(find_clusters(), Suspender.find())


def check_permitted(controls: Controls) -> None:
    for path in _files(controls):
        if not os.access(path, os.W_OK):
            raise InputError(f"--manage-power must be able to write {path}: run it as root")


def _files(controls: Controls) -> list[Path]:
    clocks = [cluster.folder / name for cluster in controls.clusters for name in SETTINGS]
    return [*clocks, *(controls.suspender.files if controls.suspender else ())]


@contextmanager
def restoring(controls: Controls) -> Iterator[None]:
    """Put the clocks back as they were found, however the block ends short of SIGKILL."""

    def leave(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    with ExitStack() as stack:
        for folder in dict.fromkeys(path.parent for path in _files(controls)):
            # A second run would take the first one's settings for the machine's own.
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError("another run is managing this machine's power") from None
        for cluster in controls.clusters:
            cluster.remember()
        fatal = [number for number in _ENDINGS if signal.getsignal(number) is signal.SIG_DFL]
        with _handling(fatal if any(controls) else (), leave):
            try:
                yield
            finally:
                with _handling(_ENDINGS if controls.clusters else (), signal.SIG_IGN):
                    for cluster in controls.clusters:
                        cluster.restore()


@contextmanager
def _handling(
    numbers: Sequence[signal.Signals], handler: Callable[[int, object], object] | signal.Handlers
) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in usual.items():
            signal.signal(number, earlier)
