"""Reading users' files with clear errors, and writing files whole or not at all."""

import errno
import fcntl
import hashlib
import io
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from codesign.core.errors import InputError, refuse_url
from codesign.core.paths import StrPath

log = logging.getLogger(__name__)

MAX_TEXT_BYTES = 16 << 20


def existing_file(path: StrPath) -> Path:
    """Return `path` if it is a file with something in it, else raise InputError."""
    file = Path(path)
    refuse_url(file)
    if not file.exists():
        raise InputError(f"{file} does not exist")
    if not file.is_file():
        raise InputError(f"{file} is not a file")
    if file.stat().st_size == 0:
        raise InputError(f"{file} is empty")
    return file


def check_bytes(byte_count: int, most: int, source: object) -> None:
    if byte_count > most:
        raise InputError(f"{source} is larger than the limit, {most >> 20} MB")


def read_text(path: StrPath) -> str:
    """Return the text of a UTF-8 or UTF-16 file."""
    file = existing_file(path)
    check_bytes(file.stat().st_size, MAX_TEXT_BYTES, file)
    try:
        return to_text(file.read_bytes())
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text: save it as UTF-8") from None


def to_text(data: bytes, errors: str = "strict") -> str:
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()


def content_digest(paths: Iterable[Path]) -> str:
    """Return a hash of what some files hold, in order. Stored miss rates are keyed by it."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def check_replaceable(
    path: StrPath, what: str, is_ours: Callable[[Path], bool], inputs: Iterable[StrPath] = ()
) -> None:
    """Refuse an output before the work, unless it is new, empty or an earlier `what`."""
    target = Path(path)
    _check_place(target)
    if not target.exists() or target.stat().st_size == 0:
        return
    if any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise InputError(f"{target} is also an input: choose another name for the output")
    if not is_ours(target):
        raise InputError(f"{target} exists and is not a {what}: choose another name for the output")


def starts_with(mark: str) -> Callable[[Path], bool]:
    """Return a test of whether a file starts with `mark`."""

    def test(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(mark.encode())) == mark.encode()

    return test


def _check_place(target: Path) -> None:
    refuse_url(target)
    if target.exists() and not target.is_file():
        kind = "folder" if target.is_dir() else "device or pipe"
        raise InputError(f"{target} is a {kind}, where a file name is needed")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{target} is read-only: choose another name for the output")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{target} cannot be written: {folder} is not a folder that takes files")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block ends without an error.

    Two writers of one path take turns. What a killed one leaves is cleared by the next.
    """
    target = Path(path)
    _check_place(target)
    # The suffix stays last, for libraries that choose a format by it.
    temporary = target.with_name(f".{target.stem[:50]}.partial{target.suffix}")
    with writing(target), _in_turn(temporary, target) as held:
        try:
            held.truncate(0)
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            os.fsync(held.fileno())  # or a power cut could leave the name with no data
            temporary.replace(target)
        except BaseException:
            temporary.unlink(missing_ok=True)
            raise


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in the error of a full disk, which names no file or a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from None


def _in_turn(temporary: Path, target: Path) -> BinaryIO:
    try:
        return claim(temporary)
    except BlockingIOError:
        log.warning("Waiting for another run that is writing %s.", target)
        return claim(temporary, wait=True)


def claim(path: Path, wait: bool = False) -> BinaryIO:
    """Return a file, made if need be, that is locked until it is closed or the process ends.

    Raises BlockingIOError if another has it, unless it is to `wait`.
    """
    refuse_url(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b", 0)
        try:
            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise
        except OSError:
            return file  # some network file systems have no locks
        with suppress(FileNotFoundError):  # its last holder may have renamed or removed it
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        file.close()
