"""Explicit SIMD for Numba kernels, as portable LLVM vector instructions.

A value is one or more *parts*, each a vector with the element type of the array that it came from.
Unless a load says otherwise, a part has LANES elements, which is a register of float32. Arithmetic
works part by part and keeps the type, so integers wrap as in hardware. A number, or a value with
one part, stands for every part; a tuple gives each part its own number.

Offsets count elements from the start of an array's data, and nothing is bounds-checked.
"""

from codesign.core.jit import LANES
from codesign.core.simd.arithmetic import (
    absolute,
    add_parts,
    any_less,
    convert,
    fine_sqrt,
    floor,
    if_less,
    maximum,
    minimum,
    next_lanes,
    pair_products,
    rough_sqrt,
    splat,
    sqrt,
    upper_product,
)
from codesign.core.simd.emitter import Vectors
from codesign.core.simd.memory import (
    aligned_empty,
    aligned_zeros,
    copy,
    load,
    load_channels,
    load_lanes,
    load_pairs,
    load_parts,
    load_phases,
    load_splats,
    prefetch,
    store,
    store_parts,
)

__all__ = [
    "LANES", "Vectors", "absolute", "add_parts", "aligned_empty", "aligned_zeros", "any_less",
    "convert", "copy", "fine_sqrt", "floor", "if_less", "load", "load_channels", "load_lanes",
    "load_pairs", "load_parts", "load_phases", "load_splats", "maximum", "minimum", "next_lanes",
    "pair_products", "prefetch", "rough_sqrt", "splat", "sqrt", "store", "store_parts",
    "upper_product",
]  # fmt: skip
