"""Rows that are kept on disk, or of which only the latest are kept, so that memory stays flat."""

import json
import tempfile
import weakref
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, Protocol

to_json = json.JSONEncoder(separators=(",", ":")).encode


class Store(Protocol):
    """Holds several lists of lines, one after the other."""

    def add(self, line: bytes) -> int:
        """Return the place of the new line."""

    def has(self, place: int) -> bool: ...

    def lines(self, place: int, count: int) -> Iterator[bytes]:
        """Yield those that it still has."""


class Spool:
    """Keeps every line, in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._size = 0

    def add(self, line: bytes) -> int:
        if self._file.tell() != (place := self._size):  # a seek would write out the buffer
            self._file.seek(place)
        self._size += self._file.write(line)
        return place

    def has(self, place: int) -> bool:
        return True

    def lines(self, place: int, count: int) -> Iterator[bytes]:
        for _ in range(count):
            self._file.seek(place)  # another reader, or the writer, may have moved it
            line = self._file.readline()
            place += len(line)
            yield line


class Window:
    """Keeps the latest lines, in memory."""

    def __init__(self, most: int) -> None:
        self._lines: deque[bytes] = deque(maxlen=most)
        self._added = 0

    def add(self, line: bytes) -> int:
        self._lines.append(line)
        self._added += 1
        return self._added - 1

    def has(self, place: int) -> bool:
        return place >= self._added - len(self._lines)

    def lines(self, place: int, count: int) -> Iterator[bytes]:
        start = place - (self._added - len(self._lines))
        return islice(self._lines, max(start, 0), max(start + count, 0))


class Rows:
    """A list of JSON rows. It can grow until another list in its store begins to."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._first_place = self._count = 0

    def __len__(self) -> int:
        """Return how many have been added."""
        return self._count

    @property
    def is_whole(self) -> bool:
        return not self._count or self._store.has(self._first_place)

    def append(self, row: Any) -> None:
        place = self._store.add(to_json(row).encode() + b"\n")
        self._first_place = self._first_place if self._count else place
        self._count += 1

    def __iter__(self) -> Iterator[Any]:
        return map(json.loads, self._store.lines(self._first_place, self._count))
