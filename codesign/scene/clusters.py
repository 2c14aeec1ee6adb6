"""Trees of trajectory clusters (Piciarelli & Foresti 2006; the paper's section 2.6).

A root is a way into the scene, and its children are the ways on from where paths part.
Points are complex numbers on the ground plane, x + iy, a fixed distance apart along a path.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codesign.core import simd
from codesign.core.boxes import Floats
from codesign.core.jit import kernel
from codesign.scene.ground import Points
from codesign.scene.tracking import PATH_STEP_PX

DELTA = 0.4
"""Point i of a path is compared with a cluster's points (1 - DELTA) i to (1 + DELTA) i."""
ALPHA = 0.05
LEAST_SIGMA_PX = PATH_STEP_PX
"""Without a floor, a busy cluster narrows until ordinary paths pass between its points."""
FIRST_SIGMA_PX = 2 * LEAST_SIGMA_PX
MATCH_SIGMAS = 2
SEARCH_DEPTH = 15
"""How many of a path's points choose its cluster, and how far into a root it may join."""
LEAST_POINTS = 3
MAX_CLUSTERS = 200


@dataclass(eq=False)
class Cluster:
    points: Points
    variances: Floats
    transits: int = 0
    """How many paths went through it. For a child, that is its transitions from its parent."""
    children: list["Cluster"] = field(default_factory=list)

    def split(self, length: int) -> None:
        """Keep the first `length` points, and make the rest the only child."""
        tail = Cluster(self.points[length:], self.variances[length:], self.transits, self.children)
        self.points, self.variances = self.points[:length], self.variances[:length]
        self.children = [tail]

    def append(self, points: Points, variances: Floats) -> None:
        self.points = np.concatenate([self.points, points])
        self.variances = np.concatenate([self.variances, variances])


class _Leg(NamedTuple):
    """The part of a path that lies along one cluster."""

    cluster: Cluster
    points: Points
    nearest: NDArray[np.intp]
    """For each point, the index of the cluster's."""


class Forest:
    """The clusters of one kind of object."""

    def __init__(self, roots: Sequence[Cluster] = ()) -> None:
        self.roots = list(roots)

    def __iter__(self) -> Iterator[tuple[Cluster | None, Cluster]]:
        """Yield each cluster with its parent, parents first."""
        waiting: list[tuple[Cluster | None, Cluster]] = [(None, root) for root in self.roots]
        for parent, cluster in waiting:
            yield parent, cluster
            for child in cluster.children:
                waiting.append((cluster, child))

    def unusualness(self, path: Sequence[complex]) -> float:
        """Return UC (equation 7) for the cluster that a path has reached, or 1 if it is on none."""
        legs, rest = self._follow(np.array(path))
        if not legs or len(rest) >= LEAST_POINTS:
            return 1.0
        if len(legs) == 1:
            return 1 / (1 + legs[0].cluster.transits)
        transitions = sum(child.transits for child in legs[-2].cluster.children)
        return 1 - legs[-1].cluster.transits / max(transitions, 1)

    def learn(self, path: Sequence[complex]) -> None:
        """Update the clusters that a finished path followed, and grow one where it left them."""
        if len(path) < LEAST_POINTS:
            return
        legs, rest = self._follow(np.array(path))
        if len(rest) >= LEAST_POINTS:
            self._grow(legs[-1] if legs else None, rest)
        for cluster, points, nearest in legs:
            cluster.transits += 1
            inside = nearest < len(cluster.points)  # a split may have shortened it
            nearest, offsets = nearest[inside], points[inside] - cluster.points[nearest[inside]]
            cluster.points[nearest] += ALPHA * offsets
            cluster.variances[nearest] += ALPHA * (abs(offsets) ** 2 - cluster.variances[nearest])
            np.maximum(cluster.variances, LEAST_SIGMA_PX**2, out=cluster.variances)
        if legs and not legs[-1].cluster.children:
            _merge_twin(legs[-1].cluster, legs[-2].cluster.children if legs[1:] else self.roots)
        self._prune()

    def _follow(self, path: Points) -> tuple[list[_Leg], Points]:
        """Return the legs of a path through the trees, and the rest of it, which none fits."""
        legs: list[_Leg] = []
        choices, slack = self.roots, SEARCH_DEPTH
        while len(path):
            fits = [(_follow_cluster(path, c.points, c.variances, slack), c) for c in choices]
            fits = [(fit, cluster) for fit, cluster in fits if len(fit[0])]
            if not fits:
                break
            (nearest, _), cluster = min(fits, key=lambda found: found[0][1])
            legs.append(_Leg(cluster, path[: len(nearest)], nearest))
            path = path[len(nearest) :]
            choices, slack = cluster.children if _reaches_end(legs[-1]) else [], LEAST_POINTS
        return legs, path

    def _grow(self, last: _Leg | None, rest: Points) -> None:
        new = Cluster(rest, np.full(len(rest), float(FIRST_SIGMA_PX**2)), transits=1)
        if last is None:
            self.roots.append(new)
            return
        if not _reaches_end(last):
            last.cluster.split(int(last.nearest[-1]) + 1)
        last.cluster.children.append(new)

    def _prune(self) -> None:
        """Drop the least used leaves of a full forest, and join each only child to its parent."""
        while len(family := list(self)) > MAX_CLUSTERS:
            leaves = [(parent, cluster) for parent, cluster in family if not cluster.children]
            parent, leaf = min(leaves, key=lambda pair: pair[1].transits)
            (parent.children if parent else self.roots).remove(leaf)
        for _, cluster in self:
            while len(cluster.children) == 1:
                (child,) = cluster.children
                cluster.append(child.points, child.variances)
                cluster.children = child.children


def _reaches_end(leg: _Leg) -> bool:
    return len(leg.cluster.points) - leg.nearest[-1] <= LEAST_POINTS


def _merge_twin(leaf: Cluster, siblings: list[Cluster]) -> None:
    """Fold a leaf into a busier sibling, if it has drifted to lie along it."""
    for other in siblings:
        if other is not leaf and other.transits >= leaf.transits:
            nearest, distance = _follow_cluster(
                leaf.points, other.points, other.variances, LEAST_POINTS
            )
            if len(nearest) == len(leaf.points) and distance < 1:
                other.transits += leaf.transits
                siblings.remove(leaf)
                return


@kernel
def _follow_cluster(
    path: Points, points: Points, variances: Floats, slack: int
) -> tuple[NDArray[np.intp], float]:
    """Follow a cluster for as long as a path stays on it, starting within `slack` points.

    Return the nearest of its points to each of the path's, and the mean distance in sigmas over
    the first SEARCH_DEPTH, in which a point past a miss counts as just missing.
    """
    nearest = simd.aligned_empty(len(path), np.intp)
    depth = min(len(path), SEARCH_DEPTH)
    total = 0.0
    first = count = 0
    while count < len(path):
        low = first + math.floor((1 - DELTA) * count)
        high = first + math.ceil((1 + DELTA) * count) if count else slack
        best, least = -1, float(MATCH_SIGMAS)
        for index in range(low, min(high + 1, len(points))):
            distance = abs(path[count] - points[index]) / math.sqrt(variances[index])
            if distance <= least:
                best, least = index, distance
        if best < 0:
            break
        if count == 0:
            first = best
        nearest[count] = best
        total += least if count < depth else 0.0
        count += 1
        if best == len(points) - 1:
            depth = min(depth, count)  # the path goes on in a child, which is no miss
            break
    return nearest[:count], (total + MATCH_SIGMAS * max(depth - count, 0)) / depth
