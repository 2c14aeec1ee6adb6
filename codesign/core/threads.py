"""Work on several threads. It pays where the work releases Python's lock, as kernels do."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import cv2

T = TypeVar("T")

_on_offer: list[Callable[[], None]] = []
"""Each runs the tasks of a `side_by_side` that no thread has taken yet."""
_LOCK = threading.Lock()
_opencv_threads: list[int] = []
"""OpenCV's count before each `opencv_unthreaded` that is under way, on any thread."""


def usable_cores() -> int:
    """OpenCV's count heeds a container's limit, `taskset` and OPENCV_FOR_THREADS_NUM."""
    with _LOCK:
        return _opencv_threads[0] if _opencv_threads else max(cv2.getNumThreads(), 1)


@contextmanager
def opencv_unthreaded() -> Iterator[None]:
    """OpenCV's threads spin between its calls, on the cores that ours need."""
    with _LOCK:
        _opencv_threads.append(cv2.getNumThreads())
        cv2.setNumThreads(1)
    try:
        yield
    finally:
        with _LOCK:
            cv2.setNumThreads(_opencv_threads.pop())


@cache
def _helpers(threads: int) -> ThreadPoolExecutor:
    """One fewer than `threads`: with more threads than cores, some queue while a core is idle."""
    return ThreadPoolExecutor(threads - 1, "codesign")


def in_background(task: Callable[[], T], threads: int) -> Future[T]:
    """The task may never start, so whoever needs its result first tries to cancel it."""
    try:
        return _helpers(threads).submit(task)
    except RuntimeError as error:
        if "shutdown" not in str(error):  # pools take no work once the main thread has ended
            raise
        return Future()


def side_by_side(tasks: Sequence[Callable[[], T]], threads: int) -> list[T]:
    """Return the tasks' results, in order. The caller's thread runs the first, and takes part.

    A task may call this too. All calls share the `threads`.
    """
    if threads == 1 or len(tasks) < 2:
        return [task() for task in tasks]
    results: list[Future[T]] = [Future() for _ in tasks[1:]]
    waiting = iter(list(zip(tasks[1:], results, strict=True)))  # gives each to one thread

    def work() -> None:
        for task, result in waiting:
            try:
                result.set_result(task())
            except BaseException as error:
                result.set_exception(error)  # for the caller, since this thread may be another's
                if not isinstance(error, Exception):
                    raise

    _on_offer.append(work)
    try:
        for _ in range(min(threads, len(tasks)) - 1):
            in_background(work, threads)
        first = tasks[0]()
        work()
    finally:
        _on_offer.remove(work)
    return [first, *map(awaited, results)]


def awaited(future: Future[T]) -> T:
    """Return the result of a task that has begun. Rather than wait, do others' work."""
    for others_work in () if future.done() else _on_offer.copy():
        others_work()
    return future.result()
