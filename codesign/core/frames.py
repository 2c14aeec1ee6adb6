"""Frames and images."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from codesign.core.errors import InputError
from codesign.core.files import check_bytes, existing_file, replacing
from codesign.core.paths import StrPath

Image = NDArray[np.uint8]
"""Rows x columns (grey), or rows x columns x 3 (BGR)."""
Size = tuple[int, int]
"""Width and height."""

MAX_PIXELS = 8192 * 4352
MAX_SIDE_PX = 16384
MAX_IMAGE_BYTES = 256 << 20
_FORMATS = "JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF"


@dataclass(frozen=True)
class SourceFrame:
    """A frame as it arrives. Most are skipped, so its pixels are converted only on request."""

    index: int
    time_s: float
    """Since the start of the clip."""
    render: Callable[[Size], Image]
    """Returns the whole picture, upright, as contiguous BGR of the given size."""


@dataclass(frozen=True)
class Frame:
    """A frame that is being processed, at the working size."""

    index: int
    time_s: float
    bgr: Image
    grey: Image
    unshifted: "Frame | None" = None
    offset: tuple[float, float] = (0.0, 0.0)
    """Once the camera has moved, a frame is `unshifted` with so many pixels of shift undone."""

    @property
    def as_it_came(self) -> "Frame":
        return self.unshifted or self


def working_frame(source: SourceFrame, size: Size) -> Frame:
    bgr = source.render(size)
    return Frame(source.index, source.time_s, bgr, to_grey(bgr))


def to_grey(image: Image) -> Image:
    """Return a grey, BGR or BGRA image as contiguous grey."""
    image = np.asarray(image)  # such as the None with which cv2.imread fails
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.dtype != np.uint8 or image.ndim not in (2, 3) or channels not in (1, 3, 4):
        raise InputError(
            f"an image must be grey or BGR uint8, not {image.dtype} of shape {image.shape}"
        )
    if channels == 1 or image.size == 0:
        return np.ascontiguousarray(image if image.ndim == 2 else image[..., 0])
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def check_size(size: Size, source: object) -> None:
    if min(size) < 1 or max(size) > MAX_SIDE_PX or size[0] * size[1] > MAX_PIXELS:
        raise InputError(
            f"{source} is {size[0]} x {size[1]} pixels, and the limit is 8192 x 4352 in all, "
            f"or {MAX_SIDE_PX} a side"
        )


def read_image(path: StrPath) -> Image:
    """Return an image file as 8-bit BGR."""
    file = existing_file(path)
    check_bytes(file.stat().st_size, MAX_IMAGE_BYTES, file)
    return decode_image(file.read_bytes(), file)


def decode_image(data: bytes, source: object) -> Image:
    """Return the bytes of an image file as 8-bit BGR."""
    check_size(_stated_size(data, source), source)
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise InputError(f"{source} is not an image that can be read")
    return np.asarray(image)


def _stated_size(data: bytes, source: object) -> Size:
    """OpenCV tells a size only after decoding, and a small file can hold gigabytes of pixels."""
    import PIL.Image

    try:
        with warnings.catch_warnings(action="ignore"):
            return PIL.Image.open(io.BytesIO(data), formats=_FORMATS).size
    except PIL.Image.DecompressionBombError:
        raise InputError(f"{source} has more pixels than the limit, 8192 x 4352") from None
    except (OSError, ValueError):
        raise InputError(f"{source} is not an image that can be read") from None


def write_image(path: StrPath, image: Image) -> None:
    """Write an image in the format that its suffix names."""
    with replacing(path) as temporary:
        temporary.write_bytes(cv2.imencode(Path(path).suffix, image)[1].tobytes())
