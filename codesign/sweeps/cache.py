"""Finished runs, kept under a digest of everything that they depend on."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import joblib

from codesign.core.files import content_digest
from codesign.core.memo import Memo, digest, software
from codesign.mapper.choice import is_users_code
from codesign.results.keys import Summary
from codesign.runtime.options import OPTIONS, label
from codesign.runtime.setup import Setup
from codesign.scene.knowledge import Scene
from codesign.traces.clip import Clip

SLEEP = "sleep ("
"""Begins the name of each assumed figure of a sleep state."""


class Outcome(NamedTuple):
    summary: Summary
    section: str
    """Its part of the report, as HTML."""
    found: list[str]
    """The true events for which it raised an alarm."""
    assumed_w: dict[str, float]
    """How much of its mean power rests on each assumed figure."""


class Keys:
    """Makes the keys of runs. Each input file is read once."""

    def __init__(self) -> None:
        self._digests: dict[Path, list[str]] = {}

    def of(self, setup: Setup, clips: Sequence[Clip]) -> str:
        point, sizes = setup.options, sorted(set(map(setup.settings.working_size, clips)))
        miss_rates = [
            (task, name, way.miss_rate_percent)
            for profile in map(setup.profile, sizes)
            for task, ways in profile.ways.items()
            for name, way in ways.items()
        ]
        inputs = [
            software().hex(),
            [getattr(point, name) for name in OPTIONS],
            float(point.phase),
            [self._content(path) for path in point.files],
            setup.platform.model_dump_json(),
            setup.settings.model_dump_json(),
            miss_rates,
            setup.detectors.digests,  # after the profiles, which load the platform's own networks
        ]
        return hashlib.sha256(json.dumps(inputs, default=label).encode()).hexdigest()

    def _content(self, path: Path) -> list[str]:
        """The names count too, as those in a folder put its frames in order."""
        if path not in self._digests:
            files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
            self._digests[path] = [content_digest(files), *(file.name for file in files)]
        return self._digests[path]


def runs_users_code(setup: Setup) -> bool:
    return is_users_code(setup.options.policy) or None in setup.detectors.digests


def memo_key(key: str, setup: Setup) -> bytes | None:
    """Return a run's key in the memo. Users' code may read anything, so none can vouch for it."""
    scene = setup.options.scene
    in_memory = joblib.hash(scene) if isinstance(scene, Scene) else ""
    return None if runs_users_code(setup) else digest(key, in_memory)


def recall(key: bytes) -> Outcome | None:
    with Memo("wholes") as memo:
        return Outcome(*json.loads(value)) if (value := memo.get(key)) else None


def keep(key: bytes, outcome: Outcome) -> None:
    with Memo("wholes") as memo:
        memo.put(key, json.dumps(outcome).encode())
