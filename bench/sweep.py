"""The wall time of a sweep, beside that of its runs one by one, and then of one more platform.

Usage: CODESIGN_DATA=... python bench/sweep.py [--unlabelled] [MINUTES [PLATFORM... ADDED]]

The footage is Albert Embankment, with its labels. The sweep and each separate run start with an
empty memo. `--unlabelled` leaves the labels out, so that the sweep also makes its reference runs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

from excerpts import ALBERT, excerpt

from codesign.traces.reader import open_clips
from codesign.traces.truth import with_truth

PLATFORMS = "pi5", "orin-nano", "kv260", "pi5-hailo"
POLICIES, ALARMS_S = ("auto", "eco"), ("60", "120")


def timed(*arguments, memo=None):
    """Run a command, and return its seconds and its JSON."""
    command = [sys.executable, "-c", "from codesign.cli import main; main()", *arguments]
    environment = os.environ | {"CODESIGN_MEMO": memo or tempfile.mkdtemp(dir=".")}
    start_s = time.perf_counter()
    done = subprocess.run(
        [*command, "--out=out", "--json"], env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - start_s, json.loads(done.stdout)


def sweep(platforms):
    axes = {"platform": platforms, "policy": POLICIES, "alarm-after": ALARMS_S}
    options = [f"--{name}={value}" for name, values in axes.items() for value in values]
    took_s, results = timed("explore", "--trace=t.h5", *options, memo="memo")
    return took_s, [run["summary"] for run in results["runs"]]


def compare(title, sweep_s, summaries, platforms):
    runs = [
        timed("simulate", "--trace=t.h5", f"--platform={f}", f"--policy={p}", f"--alarm-after={a}")
        for f, p, a in product(platforms, POLICIES, ALARMS_S)
    ]
    total_s = sum(took_s for took_s, _ in runs)
    same = (
        "the same" if [summary for _, summary in runs] == summaries[-len(runs) :] else "DIFFERENT"
    )
    print(
        f"{title}: {sweep_s:.0f} s, and {total_s:.0f} s as {len(runs)} separate runs: "
        f"{sweep_s / total_s:.2f}. The summaries are {same}.",
        flush=True,
    )


def labels(until_s):
    (whole,) = open_clips(video := Path(os.environ["CODESIGN_DATA"]) / ALBERT)
    (clip,) = with_truth([whole], video.with_suffix(".parked.csv"))
    return tuple(replace(e, end_s=min(e.end_s, until_s)) for e in clip.truth if e.start_s < until_s)


def main(is_labelled, minutes="10", *platforms):
    *first, added = platforms or PLATFORMS
    frames = round(1500 * float(minutes))
    excerpt(ALBERT, Path("t.h5"), 0, frames, truth=labels(frames / 25) if is_labelled else None)
    excerpt(ALBERT, Path("warm.h5"), 20_000, 250)
    for platform, policy in product((*first, added), POLICIES):  # compiles the kernels
        timed("simulate", "--trace=warm.h5", f"--platform={platform}", f"--policy={policy}")
    compare("The sweep", *sweep(first), first)
    compare(f"Adding {added}", *sweep([*first, added]), [added])


if __name__ == "__main__":
    os.environ["CODESIGN_DATA"] = str(Path(os.environ["CODESIGN_DATA"]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main("--unlabelled" not in sys.argv, *(a for a in sys.argv[1:] if a != "--unlabelled"))
