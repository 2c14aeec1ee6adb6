"""The processors that this machine has, and which of them still work."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib.util import find_spec
from typing import TypeVar

from codesign.boards import find_board
from codesign.boards.board import Board
from codesign.core.errors import InputError
from codesign.core.frames import Frame
from codesign.core.threads import usable_cores
from codesign.deploy.board import BoardStages, Cfc, Cff
from codesign.deploy.watchdog import within
from codesign.detectors.interface import Backend
from codesign.detectors.network import Network
from codesign.detectors.onnx.providers import providers_for
from codesign.devices.cuda import Gpu, GpuError, shared_gpu
from codesign.devices.design import Design
from codesign.hog.gpu.scanners import Gff, Gfg, Ggg
from codesign.hog.implementations import CPU, QUICK_CPU
from codesign.hog.scan import Scanner
from codesign.motion.gpu import GpuSegmenter
from codesign.motion.mog2 import CpuSegmenter, Segmenter
from codesign.platforms.parts import KINDS, main_kind
from codesign.platforms.profile import Way

log = logging.getLogger(__name__)

T = TypeVar("T")

HANG_S = 5.0
FIRST_CALL_S = 300.0
"""A first call compiles."""
FIRST_RETRY_S, LAST_RETRY_S = 10.0, 600.0
"""The wait doubles with each failure, until the device has worked for as long as the last."""
MAX_FAILURES = 100
"""Only the latest are kept."""
MAX_THREADS = 4
"""The largest level is a seventh of a pyramid, and the threads also share Python's lock."""


class Devices:
    """One processor of each kind at most. One that fails or hangs is dropped, and tried later."""

    def __init__(self, board: Board, design: Design) -> None:
        self.board = board
        self._connection = ExitStack()
        accelerator = self._connection.enter_context(board.open(design))
        self._stages = stages = BoardStages(accelerator) if accelerator else None
        self.design = stages.design if stages else None
        self.gpu = gpu = _gpu()
        self.failures: list[str] = []
        self.changes = 0
        """How often a device has been dropped or taken back."""
        self.warm = False
        threads = min(usable_cores(), MAX_THREADS)
        scanners: dict[str, Scanner] = {"ccc": CPU, "quick": QUICK_CPU}
        self.backend = Backend(scanners.__getitem__, self._segmenter, True, threads)
        self._driven = {"cpu"}
        """The kinds that run our own kernels or RTL. A network needs only a provider."""
        self.dropped: frozenset[str] = frozenset()
        self._waits_s: dict[str, float] = {}
        self._back_at_s: dict[str, float] = {}
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._held: Frame | None = None
        self._holding = ExitStack()
        if gpu:
            self._driven.add("gpu")
            scanners["ggg"] = Ggg(gpu)
        if stages:
            self._driven.add("fpga")
            scanners |= {"cff": Cff(stages), "cfc": Cfc(stages), "fff": stages}
        if gpu and stages:
            scanners |= {"gff": Gff(gpu, stages.score), "gfg": Gfg(gpu, stages.histogram)}

    def close(self) -> None:
        self._closed.set()
        self._disconnect()

    @property
    def kinds(self) -> list[str]:
        """Those that it may have. A provider is installed whether or not its device is there."""
        return [kind for kind in KINDS if kind in self._driven or providers_for(kind)]

    def drives(self, kind: str) -> bool:
        return kind in self._driven

    def veto(self, way: Way) -> str | None:
        """Return why this machine cannot run an implementation now, if it cannot."""
        for kind in sorted(way.kinds & self.dropped):
            return f"the {kind.upper()} was dropped"
        if isinstance(way.detector, Network):
            try:
                self.provider(way)
            except InputError as error:
                return str(error)
            return None
        for kind in sorted(way.kinds - self._driven):
            return f"no {kind.upper()} is in use that can run it"
        if way.detector is None and "fpga" in way.kinds:
            return "the board does not find motion"
        return None

    def provider(self, way: Way) -> str | None:
        """Return onnxruntime's name for what runs an implementation, if that is an ONNX model."""
        if not isinstance(way.detector, Network):
            return None
        return getattr(
            way.detector.load(way.search.variant, self.backend.threads), "provider", None
        )

    def attempt(self, kinds: frozenset[str], frame: Frame, work: Callable[[], T]) -> T | None:
        """Return what `work` gives, or None if one of the processors that it needs has failed."""
        if kinds == {"cpu"}:
            return work()
        if kinds & self.dropped:
            return None
        if self.gpu and frame is not self._held:  # so that all its jobs share one upload
            self._holding.close()
            came = frame.as_it_came  # motion alone sees a shifted frame, and uploads that itself
            self._holding.enter_context(self.gpu.frames.holding(came.bgr, came.grey))
            self._held = frame
        limit_s = HANG_S * (self.board.slowness if "fpga" in kinds else 1)
        try:
            return within(limit_s if self.warm else max(limit_s, FIRST_CALL_S), work)
        except (OSError, InputError) as error:
            kind = self._culprit(kinds, error)
            self._drop(kind, f"The {kind.upper()} was dropped at {frame.time_s:.1f} s: {error}.")
            return None

    def _culprit(self, kinds: frozenset[str], error: Exception) -> str:
        is_boards = self._stages and self._stages.busy and not isinstance(error, GpuError)
        return "gpu" if kinds >= {"gpu", "fpga"} and not is_boards else main_kind(kinds)

    def _drop(self, kind: str, failure: str) -> None:
        if time.monotonic() - self._back_at_s.get(kind, -math.inf) >= LAST_RETRY_S:
            self._waits_s[kind] = FIRST_RETRY_S
        with self._lock:
            self.dropped |= {kind}
            self.failures = [*self.failures, failure][-MAX_FAILURES:]
            self.changes += 1
        log.warning("%s Its work is remapped, and it will be tried again.", failure)
        # No frame waits for a retry, and one that hangs holds up nothing but the next.
        threading.Thread(target=self._retry, args=(kind, failure), daemon=True).start()

    def _retry(self, kind: str, failure: str) -> None:
        start_s = time.monotonic()
        if kind == "fpga":
            self._disconnect()  # which resets the board, and lets its driver be unloaded
        while not self._closed.wait(self._waits_s[kind]):
            self._waits_s[kind] = min(2 * self._waits_s[kind], LAST_RETRY_S)
            try:
                self._probe(kind)
            except (OSError, InputError):
                continue
            self._back_at_s[kind] = now_s = time.monotonic()
            mended = f"{failure} It was taken back {now_s - start_s:.0f} s later."
            with self._lock:
                self.dropped -= {kind}
                self.failures = [mended if each is failure else each for each in self.failures]
                self.changes += 1
            log.warning("The %s is in use again.", kind.upper())
            return

    def _probe(self, kind: str) -> None:
        """Raise unless a device answers. One that only runs networks is tried by its next job."""
        if kind == "gpu" and self.gpu:
            with self.gpu.current():  # it waits for a call that hung, and raises a lasting error
                pass
        if kind == "fpga" and self._stages:
            connection = ExitStack()
            accelerator = connection.enter_context(self.board.open(self._stages.design))
            assert accelerator
            self._stages.reopened(accelerator)
            with self._lock:
                self._connection = connection
            if self._closed.is_set():
                self._disconnect()

    def _disconnect(self) -> None:
        with self._lock:
            connection = self._connection.pop_all()
        connection.close()

    def _segmenter(self, kind: str) -> Segmenter:
        return GpuSegmenter(self.gpu) if self.gpu and kind == "gpu" else CpuSegmenter()


def open_devices(board: str, design: Design) -> closing[Devices]:
    return closing(Devices(find_board(board), design))


def _gpu() -> Gpu | None:
    """Return the GPU if it works. Whoever has installed PyCUDA is told if it does not."""
    try:
        gpu = shared_gpu()
        Ggg(gpu), GpuSegmenter(gpu)  # compiles their kernels
    except (InputError, GpuError) as error:
        if find_spec("pycuda"):
            log.warning("No GPU is used: %s.", error)
        return None
    return gpu
