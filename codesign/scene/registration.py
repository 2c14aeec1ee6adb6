"""Which view each frame shows, and how far that has moved, so that each place keeps its pixels."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from codesign.core.boxes import Floats
from codesign.core.frames import Frame, Image, to_grey
from codesign.core.states import State
from codesign.scene.changes import Cells, cells, changed, is_mostly_unchanged
from codesign.scene.scenery import THUMBNAIL, Picture, Scenery
from codesign.scene.shifting import image_shifted_back

STAY_S = 10
"""A new view is watched once it has stayed for this long."""
MAX_NEW_VIEWS = 16
"""In a clip. After that, each takes the place of the one before."""


class KnownView(NamedTuple):
    scenery: Scenery = Scenery()
    shift: Floats | None = None
    """Where it was last seen, in the thumbnail's pixels."""
    canvas: Image | None = None
    """Its last frame, shifted back."""
    seen_s: float = 0.0
    watched_s: float = 0.0


class _Stranger(NamedTuple):
    """A picture that is none of the known views."""

    scenery: Scenery
    cells: Cells
    since_s: float


@dataclass(frozen=True, eq=False)
class Registration:
    """What is known after some frames. It depends on nothing else, so runs can share it."""

    views: tuple[KnownView, ...] = ()
    unknown_start: Literal["new view", "first view", "other view"] = "new view"
    """What the first picture is, if it looks like none of the views."""
    shifts_frames: bool = True
    room: int = MAX_NEW_VIEWS

    view: int | None = None
    """The index of the view that was last seen."""
    is_new: bool = False
    """Whether that view was new in the last frame."""
    cause: Literal["no picture", "other view"] | None = None
    """Why the last frame was not that view, if it was not."""
    offset: Floats = field(default_factory=lambda: np.zeros(2))
    """How far the last frame was shifted back, in its own pixels."""
    shifted: Frame | None = None
    """That frame, if it had to be shifted."""
    cells: Cells | None = None
    """Of the last frame that showed the view."""
    stranger: _Stranger | None = None

    def after(self, frame: Frame) -> Self:
        picture = Picture(frame.grey)
        if picture.is_blank:
            return self._without_view("no picture", None)
        for view in self._likely_views(frame.time_s):
            known = self.views[view]
            if (shift := known.scenery.find(picture, known.shift)) is not None:
                return self._showing(view, shift, frame, picture)
        if picture.is_plain and self.view is not None and self.cells is not None:
            # Darkness and fog leave nothing to go by but that they came little by little.
            shift = self.views[self.view].shift
            if shift is not None and is_mostly_unchanged(self.cells, cells(picture)):
                return self._showing(self.view, shift, frame, picture)
        return self._after_unknown(frame, picture)

    def state(self) -> State:
        """Of each view's appearances it holds only the latest. Its scene has the others."""
        views = []
        for scenery, shift, _, seen_s, watched_s in self.views:
            latest = [each.astype(np.float16) for each in scenery.appearances[:1]]
            views.append((latest, scenery.pictures, shift, seen_s, watched_s))
        return {"views": views, "view": self.view, "offset": self.offset, "cells": self.cells}

    def restored(self, state: State) -> Self:
        views = []
        for view, (latest, pictures, shift, seen_s, watched_s) in enumerate(state["views"]):
            latest = [each.astype(np.float32) for each in latest]
            known = self.views[view].scenery.appearances if view < len(self.views) else ()
            appearances = (*latest, *(known[1:] or latest)) if latest else known
            views.append(KnownView(Scenery(appearances, pictures), shift, None, seen_s, watched_s))
        room = max(MAX_NEW_VIEWS - len(views), 0)
        last = {name: state[name] for name in ("view", "offset", "cells")}
        return replace(self, views=tuple(views), room=room, **last)

    def _likely_views(self, time_s: float) -> list[int]:
        """Return the views to try, in order. An older one wins, as when daylight comes back."""
        every = list(range(len(self.views)))
        if self.view is None or time_s // STAY_S != self.views[self.view].seen_s // STAY_S:
            return every
        return sorted(every, key=self.view.__ne__)

    def _after_unknown(self, frame: Frame, picture: Picture) -> Self:
        now, before = cells(picture), self.stranger
        stranger = _Stranger(Scenery().also(picture), now, frame.time_s)
        if picture.is_plain:
            # It is a card, unless the camera has shown nothing better and something moves in it.
            if self.view is not None or not before or not is_mostly_unchanged(before.cells, now):
                return self._without_view("no picture", stranger)
            if not changed(before.cells, now).any():
                return self._without_view("no picture", before)
        if self.view is None and self.unknown_start == "first view":
            first = KnownView(self.views[0].scenery.also(picture))
            trusting = replace(self, views=(first, *self.views[1:]))
            return trusting._showing(0, np.zeros(2), frame, picture)
        if self.view is None and self.unknown_start == "new view":
            return self._with_new_view(frame, picture)
        if before and before.scenery.find(picture) is not None and not picture.is_plain:
            if frame.time_s - before.since_s >= STAY_S:
                return self._with_new_view(frame, picture)
            stranger = before
        # Snow has grain, and nothing larger.
        is_snow = 2 * now.std() < picture.thumbnail.std()
        return self._without_view("no picture" if is_snow else "other view", stranger)

    def _with_new_view(self, frame: Frame, picture: Picture) -> Self:
        kept = self.views if self.room else self.views[:-1]
        grown = replace(
            self, views=(*kept, KnownView(seen_s=frame.time_s)), room=max(self.room - 1, 0)
        )
        return replace(grown._showing(len(kept), np.zeros(2), frame, picture), is_new=True)

    def _without_view(
        self, cause: Literal["no picture", "other view"], stranger: _Stranger | None
    ) -> Self:
        return replace(self, is_new=False, cause=cause, shifted=None, stranger=stranger)

    def _showing(self, view: int, shift: Floats, frame: Frame, picture: Picture) -> Self:
        known, shifted = self.views[view], None
        offset = shift * np.divide(frame.grey.shape[::-1], THUMBNAIL) * self.shifts_frames
        if offset.any():
            # What has gone out of view keeps its last pixels, so that nothing moves there.
            canvas = frame.bgr if known.canvas is None else known.canvas
            bgr = image_shifted_back(frame.bgr, offset, canvas)
            shifted = Frame(
                frame.index, frame.time_s, bgr, to_grey(bgr), frame, (*offset.tolist(),)
            )
        scenery = known.scenery
        if not picture.is_plain:
            scenery = scenery.learned(picture, shift, frame.time_s - known.seen_s)
        watched_s = known.watched_s + (frame.time_s - known.seen_s) * (view == self.view)
        known = KnownView(scenery, shift, (shifted or frame).bgr, frame.time_s, watched_s)
        return replace(
            self,
            views=(*self.views[:view], known, *self.views[view + 1 :]),
            view=view,
            is_new=False,
            cause=None,
            offset=offset,
            shifted=shifted,
            cells=cells(picture),
            stranger=None,
        )
