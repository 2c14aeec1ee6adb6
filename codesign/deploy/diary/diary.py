"""Following a deployed run: what is written when, and the checkpoint that it goes on from."""

import logging
import math
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from codesign.core.boxes import Box
from codesign.core.errors import InputError
from codesign.core.outputs import sync_folder
from codesign.core.states import State, load_state, save_state
from codesign.deploy.camera import Playing, Start
from codesign.deploy.clock import Instant, local_time, uptime_ns, wall_s
from codesign.deploy.diary.album import Album
from codesign.deploy.diary.books import LISTED, Books, Describe
from codesign.deploy.diary.detail import DAY_S, MOVED_NOTE, Frames, tracks_of
from codesign.deploy.diary.disk import Disk
from codesign.deploy.diary.folder import CHECKPOINT, Folder
from codesign.deploy.diary.journal import Journal
from codesign.deploy.diary.scenes import Scenes, Which
from codesign.deploy.diary.totals import Cameras
from codesign.deploy.mqtt import Notice
from codesign.deploy.playing import Follower
from codesign.deploy.sources.opening import Live, Source
from codesign.results.keys import DeployedSummary
from codesign.runtime.log import FrameRecord
from codesign.runtime.run import Run
from codesign.scene.events import Outage
from codesign.scene.parked import BEATS_PER_LIMIT, LONGEST_BEAT_S
from codesign.scene.watcher import Watcher

log = logging.getLogger(__name__)

VERSION = 1
PERIOD_S = 60
"""Everything is written this often, as the wall clock's minute turns."""
PROMPT_SAVES, CROWDED_BEATS = 4, 3
"""Stops that may be no vehicles get a few checkpoints at once, and then one in so many beats. A
crowd has them all the time, and flash wears out."""
KEEP_DAYS = 7


def check_keep_days(keep_days: float) -> None:
    if not 0 <= keep_days < math.inf:
        raise InputError(f"--keep-days must be a finite number from 0, not {keep_days:g}")


def checkpoint_of(folder: Folder) -> State | None:
    path = folder.path / CHECKPOINT
    return load_state(path, VERSION) if folder.has_begun and path.exists() else None


@dataclass
class _Camera:
    sources: Sequence[Source]
    state: State
    """Where it stood at the last checkpoint."""
    playing: Playing | None = None
    album: Album = field(default_factory=Album)
    stops: set[tuple[Box, bool]] | None = None
    """What stood in its last frame."""

    @property
    def index(self) -> int:
        """That of the clip at which it stood."""
        names = [source.clip.name for source in self.sources]
        return names.index(self.state["clip"]) if self.state else 0


class Diary(Follower):
    """Goes on from a folder's checkpoint, if it has one. Else it begins a run there."""

    def __init__(
        self,
        run: Run,
        cameras: Cameras,
        folder: Folder,
        describe: Describe,
        tell: Callable[[Notice], object],
        keep_days: float,
    ) -> None:
        self._run, self._folder, self._keep_s = run, folder, keep_days * DAY_S
        sources = [source for camera in cameras for source in camera]
        self._footage = [[source.clip.name, source.clip.frame_count] for source in sources]
        state = self._stored(any(isinstance(source, Live) for source in sources))
        self.token: str = state.get("token") or secrets.token_hex(4)
        """Tells this run from any other."""
        self.on_period: Callable[[], object] = lambda: None
        self.error: Exception | None = None
        """Why the events or the summary could not be written at the end."""
        self._disk = disk = Disk(folder.path)
        down_s = Instant(*state["instant"]).since_s() if state else 0.0
        self._born_s = uptime_ns() / 1e9 - max(state.get("age_s", 0) + down_s, disk.age_s)
        clips = {s.clip.name: (n, s.clip) for n, camera in enumerate(cameras) for s in camera}
        listed = LISTED if all(source.clip.truth is None for source in sources) else None
        self._journal = Journal(disk, clips, self.token, tell, listed, state.get("journal"))
        self._books = Books(run, cameras, disk, self._journal, describe, state.get("books"))
        self._frames = Frames(disk, self._age_s, state.get("frames"))
        self._tracks = tracks_of(disk, sources, self._age_s, state.get("tracks", {}))
        self._scenes = Scenes(run, folder, disk)
        states = state.get("cameras") or [self._by_events(each[0]) for each in cameras]
        self._cameras = list(map(_Camera, cameras, states))
        if not run.setup.options.together:
            run.schedule([source.clip for source in self.remaining[0]])
        self._played: list[Playing] = []
        self._saved_s, self._save_s, self._hurried_s = -math.inf, math.inf, -math.inf
        """The ages of the last checkpoint, of the next, and of the last turn that stops took."""
        self._write_s = self._next_period_s()
        for camera in self._cameras:
            if "watch" in camera.state and not self._scenes.stored:
                camera.state["watch"]["scenes"] = []  # their numbers will be other scenes'
        self._turn_day()
        self._prune()
        self._save()

    @property
    def remaining(self) -> list[Sequence[Source]]:
        """Each camera's clips, from the one at which it stood."""
        return [camera.sources[camera.index :] for camera in self._cameras]

    def start(self, camera: int, source: Source) -> Start:
        own = self._cameras[camera]
        if own.state.get("clip") != source.clip.name:
            return Start()
        time_s = own.state["time_s"]
        if has_run_on := isinstance(source, Live) and not own.state.get("has_an_end"):
            time_s += Instant(*own.state["instant"]).since_s()
        before_s = sum(each.clip.duration_s for each in own.sources[: own.index])
        return Start(round(time_s, 6), own.state["frames"], before_s, has_run_on)

    def joined(self, playing: Playing) -> None:
        camera, log = self._cameras[playing.camera], playing.log
        camera.playing, camera.stops = playing, None
        self._played.append(playing)
        log.outages = self._books.outages.setdefault(playing.name, [])
        if camera.state.get("clip") != playing.name:
            camera.state = {}
        elif playing.start.has_run_on:
            log.add_outage(Outage(camera.state["time_s"], playing.start.time_s, "gap"))

    def watcher(self, playing: Playing) -> Watcher:
        camera, clip = self._cameras[playing.camera], playing.log.clip
        places, can_confirm = self._run.places, self._run.can_confirm(clip)
        if state := camera.state.get("watch"):
            watcher, events = places.resumed(clip, can_confirm, state, self._scenes.stored)
            watcher.origin_s = self._books.starts_s[playing.name]
            camera.album = Album(camera.state["album"])
        else:
            watcher, events = places.watcher(clip, can_confirm), []
            camera.album = camera.album if watcher.origin_s else Album()
        playing.log.starts_s = watcher.origin_s
        self._journal.join(playing, events)
        return watcher

    def frame(self, playing: Playing, record: FrameRecord) -> None:
        camera, watcher = self._cameras[playing.camera], playing.watcher
        assert watcher
        record = self._tracks[playing.name].numbered(record)
        self._tracks[playing.name].add(record)
        self._frames.add(playing.name, record, self._age_s)
        self._books.anomaly = max(self._books.anomaly, record.anomaly)
        if (picture := watcher.picture) is None:
            return
        time_s = playing.log.starts_s + record.time_s
        if camera.album.is_due(time_s) or self._journal.has_news(playing):
            camera.album.add(time_s, picture, watcher.waiting_since_s)
            self._journal.note_watched(playing, record.time_s, picture)
        self._record(playing)
        self._note_stops(camera, record, watcher.shortest_limit_s)

    def ended(self, playing: Playing) -> None:
        self._record(playing)  # a clip's end may settle when an event ended

    def tick(self) -> None:
        now_s = self._age_s
        if now_s < min(self._write_s, self._save_s) or not all(c.playing for c in self._cameras):
            return
        self._enter()
        if now_s >= self._write_s:
            self._write_s = self._next_period_s()
            self._prune()
            summary, _ = self._write("watched")
            if self._turn_day():
                self._books.write_report(summary, has_stopped=False)
            self.on_period()
        self._save()

    def close(self) -> tuple[DeployedSummary, Run]:
        """Write the last results, and return the summary and the run that the report shows."""
        self._prune()
        self._enter()
        self._save()
        summary, is_written = self._write("all")
        self._books.write_timeline(summary)
        run = self._books.write_report(summary, has_stopped=True)
        self._save()
        if self._disk.error and not (is_written and self._journal.is_written):
            self.error = self._disk.error
        return summary, run

    def finish(self) -> None:
        """Note that nothing is left to go on with, so that the same command starts afresh."""
        self._disk.free_spare()
        self._save(is_finished=True)

    @property
    def _age_s(self) -> float:
        """The time since the run began. No setting of the clock changes it."""
        return uptime_ns() / 1e9 - self._born_s

    def _next_period_s(self) -> float:
        return self._age_s + PERIOD_S - wall_s() % PERIOD_S

    def _stored(self, is_live: bool) -> State:
        """Return the checkpoint to go on from. Without one, the folder is made ready."""
        path, has_begun = self._folder.path / CHECKPOINT, self._folder.has_begun
        state = checkpoint_of(self._folder)
        if state and not state["is_finished"] and state["footage"] == self._footage:
            log.warning("The run in %s goes on.", self._folder.path)
            return state
        if has_begun and is_live and not state:
            if path.exists():
                log.warning("%s is damaged. The run goes on from its events and scene.", path)
        else:
            self._folder.begin()
        return {}

    def _by_events(self, source: Source) -> State:
        """Return where a live camera stood, as far as its last event tells."""
        for row in reversed(self._journal.recent):
            if row["clip"] == source.clip.name and isinstance(source, Live):
                instant = Instant(datetime.fromisoformat(row["alarm_time"]).timestamp())
                return {
                    "clip": row["clip"],
                    "time_s": row["alarm_s"],
                    "frames": 0,
                    "instant": instant,
                }
        return {}

    def _note_stops(self, camera: _Camera, record: FrameRecord, limit_s: float) -> None:
        """A stop that no checkpoint has would be timed from a restart, and alarm late."""
        known, camera.stops = camera.stops, {(stop.box, stop.confirmed) for stop in record.stops}
        beat_s = min(limit_s / BEATS_PER_LIMIT, LONGEST_BEAT_S)
        if known is None:
            self._save_s = -math.inf  # for the ground, which stops are told from
        elif any(is_vehicle for _, is_vehicle in camera.stops - known):
            self._save_s = min(self._save_s, self._saved_s + beat_s)
        elif camera.stops - known and self._save_s == math.inf:
            apart_s = CROWDED_BEATS * beat_s
            turn_s = min(self._hurried_s, self._age_s) + apart_s
            self._hurried_s = max(turn_s, self._age_s - PROMPT_SAVES * apart_s)
            self._save_s = max(self._hurried_s, self._saved_s + beat_s / 2)

    def _record(self, playing: Playing) -> None:
        if self._journal.has_news(playing):
            self._journal.record(playing, self._cameras[playing.camera].album)
            self._save_s = -math.inf

    def _enter(self) -> None:
        for camera in self._cameras:
            if playing := camera.playing:
                playing.settle()
                camera.state |= self._camera_state(camera, playing)
        self._books.enter(self._played)
        if any(tracks.is_moved for tracks in self._tracks.values()):
            self._books.note(MOVED_NOTE)

    def _camera_state(self, camera: _Camera, playing: Playing) -> State:
        clip, clock = playing.log.clip, playing.feed.clock
        instant = Instant.now().before(clock.now_s() - clip.duration_s if clock.started else 0.0)
        state: State = {"clip": clip.name, "time_s": clip.duration_s, "frames": clip.frame_count}
        if playing.feed.arrived:
            state["has_an_end"] = playing.source.signal.has_an_end
        if watcher := playing.watcher:
            state["watch"] = self._run.places.state(clip, watcher)
            state["album"] = camera.album.state(watcher.waiting_since_s)
        return state | {"instant": instant}

    def _write(self, scenes: Which) -> tuple[DeployedSummary, bool]:
        assert self._books.day
        self._journal.write()
        written = self._books.write(is_vital=scenes == "all")
        self._scenes.write(scenes)
        self._frames.write(self._books.day.name, self._age_s)
        return written

    def _prune(self) -> None:
        self._disk.prune(self._age_s - self._keep_s)

    def _turn_day(self) -> bool:
        """Begin a day's folder if the date has changed, and return whether it has."""
        day, date = self._books.day, local_time(wall_s())[:10]
        if day and day.name.startswith(date):
            return False
        if day:
            self._books.write_day()
            for tracks in self._tracks.values():
                tracks.end_day(day.name, self._age_s)
        self._books.begin_day(self._folder.new_day(date))
        return True

    def _save(self, is_finished: bool = False) -> None:
        assert self._books.day
        self._journal.write()
        self._scenes.write("new")
        for playing in self._played:
            self._tracks[playing.name].write(self._books.day.name, self._age_s)
        state = {
            "token": self.token,
            "is_finished": is_finished,
            "footage": self._footage,
            "instant": Instant.now(),
            "age_s": self._age_s,
            "cameras": [camera.state for camera in self._cameras],
            "journal": self._journal.state(),
            "books": self._books.state(),
            "frames": self._frames.state(),
            "tracks": {name: tracks.state() for name, tracks in self._tracks.items()},
        }
        # One that was ahead of events.jsonl would take the events that it lacks for recorded.
        save = partial(save_state, self._folder.path / CHECKPOINT, VERSION, state)
        if self._journal.is_written and self._disk.attempt(save):
            sync_folder(self._disk.path)
        self._saved_s, self._save_s = self._age_s, math.inf
