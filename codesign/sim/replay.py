"""Playing a run's clips on simulated machines."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial

from codesign.core.errors import InputError
from codesign.core.memo import Memo
from codesign.core.threads import opencv_unthreaded, usable_cores
from codesign.detectors.interface import Backend
from codesign.hog.implementations import simulated
from codesign.motion.mog2 import CpuSegmenter
from codesign.platforms.schedule import Process
from codesign.runtime.log import FrameRecord
from codesign.runtime.run import Run
from codesign.runtime.setup import Setup
from codesign.sim.ahead import Decoding, Foresight
from codesign.sim.camera import Results, SimulatedCamera
from codesign.sim.eager import EagerExecutor
from codesign.sim.machine import SimulatedMachine
from codesign.sim.recalling import Recall, Recalling
from codesign.traces.clip import Clip
from codesign.traces.timing import DEFAULT_RATE_HZ
from codesign.traces.writer import Progress

MAX_PIXELS_AHEAD = 50_000_000
"""Of decoded frames, for all cameras together."""


def simulated_backend(setup: Setup, threads: int = 1) -> Backend:
    """A GPU's stages run the CPU's code, and an FPGA's the golden model."""
    scanner = partial(simulated, design=setup.platform.design)
    return Backend(scanner, lambda _: CpuSegmenter(), threads=threads)


def scheduled(run: Run, clips: Sequence[Clip]) -> list[Sequence[Clip]]:
    """Return the clips that run at once, shift by shift. Raises InputError if any cannot run."""
    setup, shifts = run.setup, run.schedule(clips)
    for cameras in shifts:
        for processor, stretch in setup.crowding(cameras).items():
            if math.isinf(stretch):
                raise InputError(
                    f"{setup.platform.name} cannot decode this footage as it arrives: that takes "
                    f"{setup.stream_duty(cameras):.1f} cores, and its {processor} has "
                    f"{setup.platform.processors[processor].cores}"
                )
    return shifts


def _end_streams(machine: SimulatedMachine, setup: Setup, cameras: Sequence[Clip]) -> Process:
    """A clip that has ended costs no more decoding."""
    for end_s in sorted({clip.duration_s for clip in cameras})[:-1]:
        yield machine.env.timeout(round(1e9 * end_s) - machine.now_ns)
        machine.ledger.advance(machine.now_ns)
        machine.ledger.stream(setup.stream_duty([c for c in cameras if c.duration_s > end_s]))
        machine.ledger.record()


def play_shift(
    run: Run,
    cameras: Sequence[Clip],
    results: Callable[[Clip], Results],
    on_frame: Callable[[FrameRecord], object] = lambda _: None,
    threads: int = 1,
) -> None:
    """Run some cameras at once on a new machine."""
    ledger, loops = run.begin(cameras)
    footage_s = max(clip.duration_s for clip in cameras)
    ledger.end_ns = round(1e9 * footage_s)
    machine = SimulatedMachine(ledger, run.setup.settings.ambient_c, run.setup.crowding(cameras))
    # Real cameras are not synchronised. These would finish together, and all wait for a frame.
    apart_ns = round(1e9 / DEFAULT_RATE_HZ / len(cameras))
    room = MAX_PIXELS_AHEAD // sum(math.prod(clip.size) for clip in cameras)
    with ExitStack() as decoders:
        processes = []
        for number, (clip, loop) in enumerate(zip(cameras, loops, strict=True)):
            frames, computing, foresight = clip.frames(), results(clip), None
            if threads > 1:
                decoding = decoders.enter_context(closing(Decoding(frames, room, threads)))
                frames = iter(decoding)
                foresight = Foresight(decoding, loop.planner.size, threads, computing.begin)
            camera = SimulatedCamera(
                machine, loop, run.ending(frames), computing, number * apart_ns, foresight
            )
            processes.append(camera.process(on_frame))
        if "stream" in ledger.file.host:
            machine.env.process(_end_streams(machine, run.setup, cameras))
        machine.env.run(machine.env.all_of(list(map(machine.env.process, processes))))
    ledger.close(footage_s, machine.busy_ns / 1e9)


def replay(
    run: Run,
    clips: Sequence[Clip],
    progress: Progress | None = None,
    threads: int | None = None,
    follows: bool = False,
) -> None:
    """Play the clips in turn, each on a machine that starts afresh, or else all at once.

    It uses all cores unless `threads` is given. For `follows`, see `Recall`.
    """
    setup, shifts, threads = run.setup, scheduled(run, clips), threads or usable_cores()
    lengths_s = [max(clip.duration_s for clip in cameras) for cameras in shifts]
    total_s, done_s = sum(lengths_s), 0.0

    def results(clip: Clip) -> Recalling:
        profile = setup.profile(setup.settings.working_size(clip))
        executor = EagerExecutor(profile, simulated_backend(setup, threads), setup.settings.motion)
        return Recalling(executor, setup.settings.motion, recall)

    def on_frame(frame: FrameRecord) -> None:
        if progress:
            progress((done_s + frame.time_s) / total_s)

    has_users_class = None in setup.detectors.digests  # which may work on OpenCV's threads
    with Memo("jobs") as memo, nullcontext() if has_users_class else opencv_unthreaded():
        recall = Recall(memo, follows)
        for cameras, length_s in zip(shifts, lengths_s, strict=True):
            play_shift(run, cameras, results, on_frame, threads)
            done_s += length_s
