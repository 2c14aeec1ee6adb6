"""Getting a camera's next frames ready on other cores. That changes speed, never results."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from functools import partial
from itertools import pairwise
from statistics import mode

from codesign.core.frames import Frame, Size, SourceFrame, working_frame
from codesign.core.threads import in_background

MAX_FRAMES_AHEAD = 48
WAKES_KEPT = 12


class Decoding:
    """Keeps up to `room` decoded frames ready. With none, its reader decodes the next itself."""

    def __init__(self, frames: Iterator[SourceFrame], room: int, threads: int) -> None:
        self._frames, self._room, self._threads = frames, min(room, MAX_FRAMES_AHEAD), threads
        self._ready: deque[SourceFrame] = deque()
        self._filling: Future[None] | None = None

    def __iter__(self) -> Iterator[SourceFrame]:
        while True:
            if not self._ready and self._filling:
                self.close()
                # A fault is raised where it lies in the footage, after the frames before it.
                if not (self._ready or self._filling.cancelled()):
                    self._filling.result()
            if not (source := self._ready.popleft() if self._ready else next(self._frames, None)):
                return
            yield source

    def refill(self) -> None:
        """Call it before long work that does without Python's lock, which decoding often takes."""
        last = self._filling
        if not last or last.cancelled() or (last.done() and not last.exception()):
            self._filling = in_background(self._fill, self._threads)

    def close(self) -> None:
        if self._filling and not self._filling.cancel():
            wait([self._filling])

    def peek(self, time_s: float) -> SourceFrame | None:
        """Return the first frame from a time on, if it has been decoded."""
        return next((source for source in self._ready.copy() if source.time_s >= time_s), None)

    def _fill(self) -> None:
        while len(self._ready) < self._room and (source := next(self._frames, None)):
            self._ready.append(source)


class Foresight:
    """Scales the frame that is likely to be taken next, during this one's work.

    A wrong guess is thrown away. Registering it too would gain nothing: that is many short calls,
    for each of which the threads would hand each other Python's lock.
    """

    def __init__(
        self, decoding: Decoding, size: Size, threads: int, then: Callable[[Frame], None]
    ) -> None:
        """`then` is given each frame once it is scaled."""
        self.decoding, self._size, self._threads, self._then = decoding, size, threads, then
        self._wakes_s: deque[float] = deque(maxlen=WAKES_KEPT)
        """The latest that the policy has asked for. Each frame without a rest forgets one."""
        self._guess: tuple[SourceFrame, Future[Frame]] | None = None

    def take(self, source: SourceFrame, wake_s: float | None) -> Frame | None:
        """Return a frame at the working size, if it is ready. It may follow a rest to `wake_s`."""
        guess, self._guess = self._guess, None
        is_right = guess and not guess[1].cancel() and guess[0] is source
        if wake_s is not None:
            self._wakes_s.append(wake_s)
        elif self._wakes_s:
            self._wakes_s.popleft()
        if len(self._wakes_s) > 1:
            self.expect(next_on_timetable(self._wakes_s))
        return guess[1].result() if guess and is_right else None

    def expect(self, time_s: float) -> None:
        """Begin on the first frame from a time on, unless another is expected already."""
        if not self._guess and (source := self.decoding.peek(time_s)):
            self._guess = source, in_background(partial(self._scale, source), self._threads)

    def _scale(self, source: SourceFrame) -> Frame:
        self._then(frame := working_frame(source, self._size))
        return frame


def next_on_timetable(wakes_s: Sequence[float]) -> float:
    """Return when a policy will wake next, if it keeps to the period that it has mostly had."""
    steps = [(round(end_s - start_s, 4), end_s) for start_s, end_s in pairwise(wakes_s)]
    period_s = mode(step_s for step_s, _ in reversed(steps))
    last_s = dict(steps)[period_s]
    periods = (wakes_s[-1] - last_s) / period_s if period_s > 0 else 0
    return last_s + (int(periods + 0.25) + 1) * period_s - 1e-3
