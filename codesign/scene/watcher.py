"""Watching one camera: each frame goes to the post of its view, or counts towards an outage."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

import cv2
import numpy as np

from codesign.core.boxes import Box, Boxes, Floats, as_boxes, clip
from codesign.core.drawing import RED, draw_box
from codesign.core.frames import Frame, Image
from codesign.core.states import State
from codesign.scene.events import Event, Outage, Request
from codesign.scene.freezing import Freezing
from codesign.scene.knowledge import Scene
from codesign.scene.merging import Look
from codesign.scene.parked import Standing
from codesign.scene.post import Post
from codesign.scene.registration import Registration
from codesign.scene.tracking import Track
from codesign.traces.clip import EventKind

LONGEST_GLANCE_S = 300
"""A camera that turns back within this time has only looked away, which is an outage."""


class Watcher:
    """Takes and gives times in the present clip. Posts and tracks count from the first clip."""

    def __init__(
        self,
        registration: Registration,
        open_post: Callable[[Registration], Post],
        shortest_limit_s: float,
    ) -> None:
        """`open_post` makes the post of a view, when a registration first shows it."""
        self.shortest_limit_s = shortest_limit_s
        self.anomaly = 0.0
        """The highest level in the last frame."""
        self.outages: list[Outage] = []
        """Those that reach to the last frame, or the latest parts of them."""
        self.goes_on_s: float | None = None
        """The length of the present clip, once the next is known to continue it."""
        self.origin_s = 0.0
        """How long the clips before the present one were."""
        self._registration, self._open_post = registration, open_post
        self._posts: dict[int, Post] = {}
        self._post: Post | None = None
        """The one that watches the latest frame."""
        self._watched_s: dict[int, float] = {}
        """When each view was last watched."""
        self._opened_at: dict[int, Floats] = {}
        """How far each view had moved when its post was opened."""
        self._freezing: Freezing | None = None
        self._ongoing: Outage | None = None
        self._lasting: list[tuple[Event, Event, float]] = []
        """Events as their terms have them and as they were given out, with their clip's start."""

    @property
    def is_out(self) -> bool:
        """Whether the last frame was not watched."""
        return self._ongoing is not None

    @property
    def tracks(self) -> list[Track]:
        return [t for t in self._post.tracker.tracks if t.confirmed] if self._post else []

    @property
    def seen_tracks(self) -> list[Track]:
        """Those that were seen in the last frame."""
        return [track for track in self.tracks if track.seen_s == self._frame.time_s]

    @property
    def requests(self) -> list[Request]:
        asked = self._post.parked.requests if self._post else []
        return [request._replace(due_s=request.due_s - self.origin_s) for request in asked]

    @property
    def stops(self) -> list[Standing]:
        """With their boxes in the source's pixels."""
        standing = self._post.parked.standing if self._post else []
        boxes = self.source_boxes([stop.box for stop in standing])
        return [stop._replace(box=box) for stop, box in zip(standing, boxes, strict=True)]

    @property
    def zones_at(self) -> tuple[float, float] | None:
        return self._post.zones.anchor(self._registration.offset) if self._post else None

    @property
    def waiting_since_s(self) -> list[float]:
        """When each stop that has raised no alarm began, counting from the first clip."""
        terms = [post.parked for post in self._posts.values()]
        return [stop.start_s for term in terms for stop in term.stops if stop.id not in term.events]

    @property
    def scenes(self) -> dict[int, Scene]:
        """By view."""
        return {view: post.scene for view, post in self._posts.items()}

    @property
    def picture(self) -> Image | None:
        """The last frame as it came, if it was watched."""
        return self._frame.bgr if self._post else None

    def state(self) -> State:
        """Return what it needs, besides its scenes, to go on after a restart."""
        given = {id(own): (asdict(event), origin_s) for own, event, origin_s in self._lasting}
        posts = []
        for view, post in self._posts.items():
            has_stops = view == self._registration.view or bool(post.parked.stops)
            raised = post.parked.events.items()
            events = [(stop, *given[id(own)]) for stop, own in raised if id(own) in given]
            posts.append((view, self._opened_at[view], post.state(has_stops), events))
        return {"registration": self._registration.state(), "posts": posts}

    def restore(self, state: State, is_redrawn: bool = False) -> list[Event]:
        """Go on from a state, and return the events that still last.

        Zones that are redrawn belong to the view that was last seen, or else to the next.
        """
        now, posts = self._registration.restored(state["registration"]), state["posts"]
        if is_redrawn:
            now = replace(now, views=tuple(view._replace(watched_s=0.0) for view in now.views))
            posts = [(view, now.offset, *rest) for view, _, *rest in posts if view == now.view]
        self._registration = now
        for view, offset, post_state, events in posts:
            post = self._open(replace(now, view=view, offset=offset))
            post.restore(post_state)
            for stop, fields, origin_s in events:
                given = Event(**fields | {"box": tuple(fields["box"])})
                own = post.parked.events[stop] = replace(given)
                self._lasting.append((own, given, origin_s))
        return [given for _, given, _ in self._lasting]

    def register(self, frame: Frame) -> Frame:
        """Return the frame that motion detection and `update` are to see."""
        self._frame = replace(frame, time_s=frame.time_s + self.origin_s)
        now = self._registration = self._registration.after(self._frame)
        if now.cause or now.view is None or now.cells is None or now.is_new:
            self._post = None
        elif not (self._ongoing and self._freezing and self._freezing.is_still(now.cells)):
            # At once, so that the first frame after an outage serves the looks that are overdue.
            self._post = self._posts.get(now.view)
        shifted = now.shifted
        return replace(shifted, time_s=frame.time_s) if shifted else frame

    def update(self, frame: Frame, looks: Sequence[Look]) -> list[Event]:
        """Take in what the detectors found, and return the events that this raises."""
        frame, registration = replace(frame, time_s=self._frame.time_s), self._registration
        self._note_outages(frame.time_s, self._why_unwatched(looks))
        self._post, self.anomaly = None, 0.0
        if self._ongoing or registration.view is None:
            return []
        view, events = registration.view, []
        if registration.is_new or view not in self._posts:
            if replaced := self._posts.get(view):
                replaced.close()
            self._open(registration)
        post = self._post = self._posts[view]
        post.scene.learn_scenery(registration.views[view].scenery)

        def alarm(kind: EventKind, start_s: float, box: Box) -> Event:
            event = self._event(post, kind, start_s, box)
            if not post.zones.excludes(box):
                start_s, alarm_s = start_s - self.origin_s, event.alarm_s - self.origin_s
                events.append(replace(event, start_s=start_s, alarm_s=alarm_s))
                self._lasting.append((event, events[-1], self.origin_s))
            return event

        x, y = registration.offset
        self.anomaly = post.update(frame, (-x, -y, *post.projection.size), looks, alarm)
        self._pass_on_ends()
        return events

    def close(self) -> None:
        """End the clip, and the watch too unless it goes on."""
        if self.goes_on_s is not None:
            self.origin_s, self.goes_on_s = self.origin_s + self.goes_on_s, None
            return
        for post in self._posts.values():
            post.close()
        self._pass_on_ends()

    def source_boxes(self, boxes: Sequence[Box]) -> list[Box]:
        """Return where boxes in the registered frame are in the source, in whole pixels."""
        if not self._post:
            return []
        return [
            (round(x), round(y), round(x + w) - round(x), round(y + h) - round(y))
            for x, y, w, h in self._post.projection.source_boxes(self._unshift(boxes)).tolist()
        ]

    def _open(self, registration: Registration) -> Post:
        view = registration.view or 0
        self._posts[view] = self._open_post(registration)
        self._opened_at[view] = registration.offset
        return self._posts[view]

    def _why_unwatched(self, looks: Sequence[Look]) -> Outage | None:
        registration, time_s = self._registration, self._frame.time_s
        if registration.cause or registration.cells is None:
            self._freezing = None
            return Outage(time_s, time_s, registration.cause or "no picture")
        self._freezing = self._freezing or Freezing(registration.cells, time_s)
        boxes = np.vstack([as_boxes(), *(look.boxes for look in looks)])
        shares = self._unshift(boxes.tolist()) / np.tile(self._frame.grey.shape[::-1], 2)
        if self._freezing.is_frozen(registration.cells, time_s, shares):
            return Outage(self._freezing.since_s, time_s, "frozen")
        return None

    def _note_outages(self, time_s: float, now: Outage | None) -> None:
        before, self._ongoing, view = self._ongoing, now, self._registration.view
        outages = [outage for outage in (before, now) if outage]
        if view is not None and not now:
            left_s = self._watched_s.get(view, time_s)
            is_back = any(other > view and s > left_s for other, s in self._watched_s.items())
            if is_back and time_s - left_s <= LONGEST_GLANCE_S:
                outages = [Outage(left_s, time_s, "other view")]
            self._watched_s[view] = time_s
        self.outages = [
            Outage(max(start_s - self.origin_s, 0), time_s - self.origin_s, cause)
            for start_s, _, cause in outages
        ]

    def _event(self, post: Post, kind: EventKind, start_s: float, box: Box) -> Event:
        time_s, picture = self._frame.time_s, self._frame.bgr.copy()
        post.zones.draw(picture, self._registration.offset)
        label = f"{kind.replace('_', ' ')} for {time_s - start_s:.0f} s"
        draw_box(picture, tuple(self._unshift([box])[0]), label, RED)
        jpeg = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()
        zone = post.zones.name_at(box)
        return Event(kind, start_s, time_s, self.source_boxes([box])[0], jpeg, zone=zone)

    def _pass_on_ends(self) -> None:
        for own, given, origin_s in self._lasting:
            if own.end_s is not None:
                given.end_s = own.end_s - origin_s
        self._lasting = [each for each in self._lasting if each[0].end_s is None]

    def _unshift(self, boxes: Sequence[Box]) -> Boxes:
        moved = as_boxes(boxes) + np.append(self._registration.offset, (0, 0))
        return clip(moved, *self._frame.grey.shape[::-1])
