"""Compiling or loading the scene's kernels before they are needed."""

import numpy as np

from codesign.scene.clusters import Forest
from codesign.scene.shifting import image_shifted_back
from codesign.scene.texture import texture, unlikeness


def use_scene_kernels() -> None:
    grey = np.zeros((16, 16), np.uint8)
    image_shifted_back(grey, np.zeros(2), grey)
    unlikeness(texture(grey), texture(grey))
    forest = Forest()
    for _ in range(2):  # the second path is compared with the first, by a kernel
        forest.learn([complex(10 * step) for step in range(50)])
