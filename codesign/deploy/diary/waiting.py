"""Entering, in the run that a folder holds, the time for which a start waits for any camera."""

import json
from contextlib import suppress
from functools import partial

from codesign.core.states import save_state
from codesign.deploy.clock import Instant, local_time, wall_s
from codesign.deploy.diary.diary import PERIOD_S, VERSION, checkpoint_of
from codesign.deploy.diary.disk import Disk
from codesign.deploy.diary.folder import CHECKPOINT, Folder
from codesign.results.summary import rounded


class Wait:
    """Nothing can run until a camera answers, so it amends the checkpoint and the summary."""

    def __init__(self, folder: Folder) -> None:
        self._path, self._disk = folder.path / CHECKPOINT, Disk(folder.path)
        state = checkpoint_of(folder)
        self._state = state if state and not state["is_finished"] else None
        self._enter("gap")

    def tick(self) -> None:
        if self._entered.since_s() >= PERIOD_S:
            self.write()

    def write(self) -> None:
        self._enter("no signal")
        if self._state:
            self._disk.attempt(partial(save_state, self._path, VERSION, self._state))
            with suppress(OSError, ValueError):  # a run that was killed at once has no summary
                self._amend_summary(self._state["books"]["outages"])

    def _enter(self, cause: str) -> None:
        """Bring each camera up to the present, with an outage."""
        self._entered = Instant.now()
        for camera in filter(None, self._state["cameras"]) if self._state else ():
            assert self._state
            outages = self._state["books"]["outages"].setdefault(camera["clip"], [])
            start_s = camera["time_s"]
            camera["time_s"] = round(start_s + Instant(*camera["instant"]).since_s(), 6)
            camera["instant"] = self._entered
            if outages and outages[-1][1:] == [start_s, cause]:
                start_s = outages.pop()[0]
            outages.append([start_s, camera["time_s"], cause])

    def _amend_summary(self, outages: dict[str, list[list[object]]]) -> None:
        summary = json.loads((self._disk.path / "summary.json").read_bytes())
        summary["end_time"] = local_time(wall_s())
        summary["outages"] = [
            {"clip": clip, "start_s": start_s, "end_s": end_s, "cause": cause}
            for clip, own in outages.items()
            for start_s, end_s, cause in own
        ]
        self._disk.write("summary.json", (json.dumps(rounded(summary), indent=2) + "\n").encode())
