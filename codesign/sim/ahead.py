"""Getting a camera's next frames ready on other cores. That changes speed, never results."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice, pairwise
from statistics import mode

from codesign.core.frames import Frame, Size, SourceFrame, working_frame
from codesign.core.threads import in_background

BATCHES = 6
MAX_BATCH = 8
WAKES_KEPT = 12


class Decoding:
    """Decodes on a thread of its own, at most `room` frames ahead, which is BATCHES or more."""

    def __init__(self, frames: Iterator[SourceFrame], room: int) -> None:
        self._frames, self._batch = frames, min(room // BATCHES, MAX_BATCH)
        self._ready: deque[SourceFrame] = deque()
        self._coming: deque[Future[list[SourceFrame]]] = deque()
        self._thread = ThreadPoolExecutor(1, "codesign-decoding")

    def __iter__(self) -> Iterator[SourceFrame]:
        while True:
            with suppress(RuntimeError):  # pools take no work once the main thread has ended
                while len(self._coming) < BATCHES:
                    self._coming.append(self._thread.submit(self._decode))
            self._ready += self._coming.popleft().result() if self._coming else self._decode()
            if not self._ready:
                return
            while self._ready:
                yield self._ready.popleft()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _decode(self) -> list[SourceFrame]:
        return list(islice(self._frames, self._batch))

    def peek(self, time_s: float) -> SourceFrame | None:
        """Return the first frame from a time on, if it has been decoded."""
        done = (each.result() for each in self._coming if each.done() and not each.exception())
        decoded = (source for batch in (self._ready, *done) for source in batch)
        return next((source for source in decoded if source.time_s >= time_s), None)


class Foresight:
    """Scales the frame that is likely to be taken next, during this one's work.

    A wrong guess is thrown away. Registering it too would gain nothing: that is many short calls,
    for each of which the threads would hand each other Python's lock.
    """

    def __init__(self, decoding: Decoding, size: Size, threads: int) -> None:
        self._decoding, self._size, self._threads = decoding, size, threads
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
        if not self._guess and (source := self._decoding.peek(time_s)):
            scale = partial(working_frame, source, self._size)
            self._guess = source, in_background(scale, self._threads)


def next_on_timetable(wakes_s: Sequence[float]) -> float:
    """Return when a policy will wake next, if it keeps to the period that it has mostly had."""
    steps = [(round(end_s - start_s, 4), end_s) for start_s, end_s in pairwise(wakes_s)]
    period_s = mode(step_s for step_s, _ in reversed(steps))
    last_s = dict(steps)[period_s]
    periods = (wakes_s[-1] - last_s) / period_s if period_s > 0 else 0
    return last_s + (int(periods + 0.25) + 1) * period_s - 1e-3
