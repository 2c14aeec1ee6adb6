"""The scene's kernels give what OpenCV's filters give."""

import cv2
import numpy as np
import pytest

from codesign.scene.shifting import image_shifted_back, shifted_back
from codesign.scene.texture import NOISE, texture, unlikeness


@pytest.mark.parametrize(
    ("shift_back", "shape", "dtype"),
    [(image_shifted_back, (40, 50, 3), np.uint8), (shifted_back, (40, 50), np.float32)],
)
def test_a_picture_is_shifted_back_as_opencv_would_warp_it(shift_back, shape, dtype):
    random = np.random.default_rng(0)
    image, onto = random.integers(256, size=(2, *shape)).astype(dtype)
    for x, y in [*random.uniform(-9, 9, (30, 2)), (0.3, -0.4), (2, 0), (-70, 3), (1, 45)]:
        matrix, transparent = np.array([[1, 0, -x], [0, 1, -y]], float), cv2.BORDER_TRANSPARENT
        warped = cv2.warpAffine(image, matrix, (50, 40), onto.copy(), borderMode=transparent)
        # Where the picture ends within a pixel, OpenCV blends it with what was there.
        xs, ys = np.meshgrid(np.arange(50) + x, np.arange(40) + y)
        is_edge = (abs(abs(xs - 24.5) - 25) < 0.5) | (abs(abs(ys - 19.5) - 20) < 0.5)
        if dtype == np.uint8:  # which takes a pixel only if it has neighbours right and below
            is_edge |= (xs == 49) | (ys == 39)
        errors = cv2.absdiff(shift_back(image, np.array([x, y], float), onto), warped)
        assert errors[~is_edge].max() <= 1


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (31, 8), (40, 26), (144, 193)])
def test_texture_and_unlikeness_are_those_of_opencvs_blurs(shape):
    first, second = np.random.default_rng(1).integers(256, size=(2, *shape), dtype=np.uint8)
    light, a, b = np.log(first + 30.0), texture(first), texture(second)
    assert a == pytest.approx(
        cv2.GaussianBlur(light, (3, 3), 0) - cv2.blur(light, (9, 9)), abs=1e-5
    )
    error, energy = cv2.blur((a - b) ** 2, (7, 7)), cv2.blur(a * a + b * b, (7, 7))
    assert unlikeness(a, b) == pytest.approx(error / (energy + NOISE), abs=1e-5)
