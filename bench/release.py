"""The wall time of `simulate`, beside an earlier commit's in the same run.

Usage: CODESIGN_DATA=... python bench/release.py [COMMIT]

Every run starts with no stored results for its footage. A cold start has an empty cache, so it
compiles its kernels. A warm one follows a run on other footage.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from excerpts import TOTTENHAM, VTEST, excerpt

CHECKOUT = Path(__file__).resolve().parent.parent
RELEASE = "dd21c04"


def measure(tree, cache, *arguments):
    """Return the wall and CPU seconds of a run, its peak megabytes and the frames that it took."""
    command = [sys.executable, "-c", "from codesign.cli import main; main()", "simulate"]
    command += [*arguments, "--out", cache / "out"]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), "PYTHONPATH": str(tree)}
    environment.pop("CODESIGN_MEMO", None)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start_s = time.perf_counter()
    process = subprocess.Popen(command, cwd=tree, env=environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.perf_counter() - start_s
    if status:
        sys.exit(f"simulate failed in {tree}")
    frames = json.loads((cache / "out" / "summary.json").read_text())["frames"]["processed"]
    return wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10, frames


def compare(title, trees, *choices):
    """Run each tree on each choice of arguments, in turn, and print its best."""
    rounds = [[measure(*tree, *arguments) for tree in trees] for arguments in choices]
    before, now = (min(runs) for runs in zip(*rounds, strict=True))
    cells = ["{:5.2f} s ({:5.1f} of CPU, {} MB, {} frames)".format(*each) for each in (before, now)]
    print(f"{title:14}{cells[0]}  ->  {cells[1]}  {now[0] / before[0]:.2f}", flush=True)


def main(scratch, commit=RELEASE):
    (old := scratch / "old").mkdir()
    files = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
    subprocess.run(["tar", "-x", "-C", old], input=files, check=True)
    for tree in (old, CHECKOUT):  # as pip does when it installs
        subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "codesign"], check=True)
    trees = [(old, scratch / "old-cache"), (CHECKOUT, scratch / "cache")]
    # Each starts at another keyframe, and lasts for a second.
    shorts = [("--trace", excerpt(VTEST, scratch / f"{n}.h5", 200 * n, 25)) for n in range(3)]
    long = "--trace", Path(os.environ["CODESIGN_DATA"]).resolve() / TOTTENHAM
    compare("cold start", trees, shorts[0])
    compare("warm start", trees, *shorts[1:])
    # Only a busy street and a swaying camera need all of the kernels.
    busy = "--trace", excerpt(TOTTENHAM, scratch / "busy.h5", 0, 750)
    for tree, policy in product(trees, ("eco", "auto")):
        measure(*tree, *busy, "--policy", policy)
    for policy in ("eco", "auto"):
        for memo in scratch.glob("cache/codesign/memo/*/*"):
            memo.unlink()
        compare(f"5 min, {policy}", trees, (*long, "--policy", policy))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *sys.argv[1:])
