"""Computing the results of jobs, on the real pixels."""

from collections.abc import Sequence
from functools import partial

from codesign.core.frames import Frame, Size
from codesign.core.threads import side_by_side
from codesign.detectors.interface import Backend, Detector, Work
from codesign.detectors.network import Network
from codesign.motion.detector import MotionDetector, MotionSettings
from codesign.platforms.jobs import Job
from codesign.platforms.profile import Profile, Way
from codesign.runtime.requests import Done


class Executor:
    """Runs the jobs of one clip."""

    def __init__(self, profile: Profile, backend: Backend, settings: MotionSettings) -> None:
        self._ways = profile.ways
        self._backend = backend
        self._settings = settings
        self._motion: dict[tuple[str, Size], MotionDetector] = {}

    def way(self, job: Job) -> Way:
        return self._ways[job.task][job.implementation]

    def run(self, frame: Frame, jobs: Sequence[Job]) -> list[Done]:
        """Return the results in the jobs' order. They are the same on any number of threads."""
        # Jobs on the same pixels go together, so that their detector can share work.
        groups: dict[tuple[Detector | None, Work], list[int]] = {}
        for index, job in enumerate(jobs):
            detector = self.way(job).detector
            groups.setdefault((detector, job.levels if detector else ()), []).append(index)
        done: dict[int, Done] = {}

        def run_groups(*keys: tuple[Detector | None, Work]) -> None:
            for key in keys:
                found = self._run_group(frame, key[0], [jobs[index] for index in groups[key]])
                done.update(zip(groups[key], found, strict=True))

        # A network may be a user's class, so those stay on this thread, which gets the first task.
        networks = [key for key in groups if isinstance(key[0], Network)]
        tasks = [partial(run_groups, *networks)] if networks else []
        tasks += [partial(run_groups, key) for key in groups if key not in networks]
        side_by_side(tasks, 1 if self._backend.is_real else self._backend.threads)
        return [done[index] for index in range(len(jobs))]

    def _run_group(self, frame: Frame, detector: Detector | None, jobs: list[Job]) -> list[Done]:
        if detector is None:
            return [self._find_motion(frame, job) for job in jobs]
        searches = [self.way(job).search for job in jobs]
        found = detector.run(frame.as_it_came, jobs[0].levels, searches, self._backend)
        return [Done(job, *each) for job, each in zip(jobs, found, strict=True)]

    def _find_motion(self, frame: Frame, job: Job) -> Done:
        """Each implementation and each size has a background of its own."""
        size = job.levels[0].width, job.levels[0].height
        if (key := (job.implementation, size)) not in self._motion:
            segmenter = self._backend.segmenter(self.way(job).search.variant)
            self._motion[key] = MotionDetector(segmenter, self._settings)
        boxes = self._motion[key].detect(frame, size)
        return Done(job, boxes, None, self._motion[key].extra_modes * job.pixels / frame.grey.size)
