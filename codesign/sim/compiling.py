"""Compiling kernels on a second core, in the first run after an installation.

Numba compiles one kernel at a time in a process. So another process starts on those that a run
needs last, and the run finds them in the cache when it gets there.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from codesign.core.jit import has_cached_kernels
from codesign.core.objects import OBJECTS
from codesign.core.pyramid import pyramid
from codesign.core.threads import usable_cores
from codesign.hog.grouping import group
from codesign.hog.implementations import CPU
from codesign.hog.model import load_views
from codesign.scene.warming import use_scene_kernels


@contextmanager
def compiling_ahead() -> Iterator[None]:
    if usable_cores() == 1 or has_cached_kernels():
        yield
        return
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as helper:
        try:
            yield
        finally:
            helper.kill()


def use_kernels() -> None:
    grey = np.zeros((160, 160), np.uint8)
    levels = pyramid((0, 0, *grey.shape), (1, 1), 3)
    for views in map(load_views, OBJECTS):
        group(CPU.scan(grey, levels, views, 0.0), levels, views)
    use_scene_kernels()


if __name__ == "__main__":
    use_kernels()
