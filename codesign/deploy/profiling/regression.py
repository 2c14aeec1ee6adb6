"""From timings to the times of steps, by non-negative least squares."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import nnls

from codesign.deploy.machine import Timing
from codesign.platforms.file import HostWork
from codesign.platforms.jobs import Job
from codesign.platforms.profile import Way

Times = dict[str, float]
"""A step's `fixed_ms`, `ms` and `level_ms`."""
SHARED = ""
"""No task has this name."""


def host_times(timings: Sequence[Timing], work: HostWork, share: float | None = None) -> Times:
    """`share` is what each of the work's amount adds to its fixed time, if that is known."""
    rows = [((1, timing.amount), timing.duration_ms) for timing in timings if timing.work == work]
    if not rows:
        return {}
    terms, durations_ms = map(np.array, zip(*rows, strict=True))
    if share is not None:
        return _named(np.array([1, share]) * durations_ms.sum() / (terms @ (1, share)).sum())
    terms = terms if np.ptp(terms[:, 1]) else terms[:, :1]
    return _named(nnls(terms, durations_ms)[0])


def job_times(
    timings: Sequence[Timing], name: str, ways: Mapping[str, Way], mode_share: float = 0.0
) -> dict[str, Times]:
    """Return each task's own times on an implementation, whose `ways` are by task.

    Under SHARED are those that tasks on the same levels share, unless one pass serves them all.
    Motion's extra modes, which each add `mode_share`, are the host's work and are left out.
    """
    batches = [
        (timing.work, timing.duration_ms / (1 + mode_share * timing.amount))
        for timing in timings
        if isinstance(timing.work, tuple) and timing.work[0].implementation == name
    ]
    first = next(iter(ways.values()))
    is_one_pass = first.detector is None or first.detector.has_one_pass
    parts = [SHARED] if is_one_pass or len(ways) == 1 else [*ways, SHARED]

    def terms(jobs: Sequence[Job]) -> np.ndarray:
        levels = len(jobs[0].levels) if first.detector else 0
        amounts = np.array([1, first.amount(jobs[0]), levels])
        return np.outer([part in (SHARED, *(job.task for job in jobs)) for part in parts], amounts)

    rows = np.array([terms(jobs).ravel() for jobs, _ in batches])
    found = nnls(rows, np.array([duration_ms for _, duration_ms in batches]))[0].reshape(-1, 3)
    if parts[1:]:
        return dict(zip(parts, map(_named, found), strict=True))
    return {
        task: _named(found[0] * (1, way.reference_px / first.reference_px, 1))
        for task, way in ways.items()
    }


def _named(values: np.ndarray) -> Times:
    return dict(zip(("fixed_ms", "ms", "level_ms"), values.round(4).tolist(), strict=False))
