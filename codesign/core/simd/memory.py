"""Loading and storing SIMD values."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from codesign.core.jit import LANES, inline
from codesign.core.simd.emitter import INT, Emitter, Vectors, VectorsType, operation

_INTS = ir.VectorType(INT, LANES)
_CACHE_LINE = 64


@intrinsic(prefer_literal=True)
def load_parts(_: Any, array: Any, offset: Any, stride: Any, parts: Any) -> Any:
    """Load a constant number of `parts`, `stride` elements apart."""
    vectors = VectorsType(parts.literal_value, array.dtype)

    def emit(e: Emitter) -> list[ir.Value]:
        return [e.read(0, vectors.part, index) for index in range(vectors.parts)]

    return operation(vectors, (array, types.intp, types.intp, parts), emit)


@intrinsic(prefer_literal=True)
def load_lanes(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Load one part with a constant number of `lanes`."""
    vectors = VectorsType(1, array.dtype, lanes.literal_value)
    return operation(vectors, (array, types.intp, lanes), lambda e: [e.read(0, vectors.part)])


@intrinsic(prefer_literal=True)
def load_splats(_: Any, array: Any, offset: Any, stride: Any, parts: Any) -> Any:
    """Load a constant number of single floats, `stride` apart, each into a part of its own."""
    count = parts.literal_value

    def emit(e: Emitter) -> list[ir.Value]:
        return [e.splat(e.read(0, ir.FloatType(), i), types.float32) for i in range(count)]

    return operation(VectorsType(count), (array, types.intp, types.intp, parts), emit)


def _bytes(e: Emitter, words: ir.Value) -> list[ir.Value]:
    """Split each 32-bit lane into its bytes, the lowest first, as floats."""
    shifted = (e.builder.lshr(words, _INTS(shift)) for shift in range(0, 32, 8))
    masked = (e.builder.and_(field, _INTS(0xFF)) for field in shifted)
    return [e.builder.sitofp(field, e.vectors.part) for field in masked]


@intrinsic
def load_phases(_: Any, array: Any, offset: Any) -> Any:
    """Load 8 x LANES bytes as 8 parts of floats: lane `i` of part `p` is byte `8 * i + p`."""

    def emit(e: Emitter) -> list[ir.Value]:
        words = e.read(0, ir.VectorType(INT, 2 * LANES))
        halves = [e.shuffle(words, range(first, 2 * LANES, 2)) for first in (0, 1)]
        return [field for half in halves for field in _bytes(e, half)]

    return operation(VectorsType(8), (array, types.intp), emit)


@intrinsic
def load_channels(_: Any, array: Any, offset: Any) -> Any:
    """Load LANES pixels of three bytes, as a part of floats for each channel."""

    def emit(e: Emitter) -> list[ir.Value]:
        pixels = e.read(0, ir.VectorType(ir.IntType(8), 3 * LANES))
        channels = (e.shuffle(pixels, range(channel, 3 * LANES, 3)) for channel in range(3))
        return [e.builder.uitofp(channel, e.vectors.part) for channel in channels]

    return operation(VectorsType(3), (array, types.intp), emit)


@intrinsic
def load_pairs(_: Any, array: Any, offset: Any, picks: Any, picks_offset: Any) -> Any:
    """Pick a pair from the next 2 x LANES int16 for each lane, as the halves of an int32.

    `picks` holds 2 x LANES uint16 indices: the first lane's pair, the second lane's, and so on.
    """

    def emit(e: Emitter) -> list[ir.Value]:
        shorts = ir.VectorType(ir.IntType(16), 2 * LANES)
        source, indices, picked = e.read(0, shorts), e.read(2, shorts), shorts(ir.Undefined)
        for lane in map(INT, range(2 * LANES)):  # LLVM makes one permutation of this
            element = e.builder.extract_element(source, e.builder.extract_element(indices, lane))
            picked = e.builder.insert_element(picked, element, lane)
        return [e.builder.bitcast(picked, _INTS)]

    return operation(VectorsType(1, types.int32), (array, types.intp, picks, types.intp), emit)


@intrinsic
def store_parts(_: Any, array: Any, offset: Any, stride: Any, value: Any) -> Any:
    """Store the parts of `value`, `stride` apart. A uint8 array takes floats too, rounded down."""
    rounds = value.is_float and array.dtype == types.uint8
    if array.dtype != value.element and not rounds:
        return None

    def emit(e: Emitter) -> ir.Value:
        for index, part in enumerate(e.parts(3, value.parts)):
            if rounds:
                whole = e.builder.fptosi(part, _INTS)
                part = e.builder.trunc(whole, ir.VectorType(ir.IntType(8), LANES))
            e.builder.store(part, e.pointer(0, part.type, index), align=1)
        return e.context.get_dummy_value()

    return operation(value, (array, types.intp, types.intp, value), emit, types.void)


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring an element into the cache. It need not exist."""

    def emit(e: Emitter) -> ir.Value:
        arguments = e.pointer(0, ir.IntType(8)), INT(0), INT(3), INT(1)  # read, keep, data
        type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(e.builder.module, type, "llvm.prefetch.p0")
        e.builder.call(function, arguments)
        return e.context.get_dummy_value()

    return operation(VectorsType(), (array, types.intp), emit, types.void)


@intrinsic
def copy(_: Any, array: Any, offset: Any, source: Any, count: Any) -> Any:
    """Store the first `count` bytes of `source`."""

    def emit(e: Emitter) -> ir.Value:
        data = e.context.make_array(source)(e.context, e.builder, e.values[2]).data
        cgutils.raw_memcpy(e.builder, e.pointer(0, ir.IntType(8)), data, e.values[3], 1)
        return e.context.get_dummy_value()

    return operation(VectorsType(), (array, types.intp, source, types.intp), emit, types.void)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    vectors = VectorsType(1, array.dtype)
    return operation(vectors, (array, types.intp), lambda e: [e.read(0, vectors.part)])


@inline
def store(array: NDArray[Any], offset: int, value: Vectors) -> None:
    store_parts(array, offset, LANES, value)


def _allocator(is_zeroed: bool) -> Any:
    """Numba compiles `np.empty` and `np.zeros` anew for each rank and type, which is slow."""

    @intrinsic
    def allocate(_: Any, shape: Any, dtype: Any = None) -> Any:
        element = types.float32 if dtype is None else dtype.instance_type
        is_tuple = isinstance(shape, types.BaseTuple)
        result = types.Array(element, len(shape) if is_tuple else 1, "C")

        def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> Any:
            lengths = cgutils.unpack_tuple(builder, values[0]) if is_tuple else values[:1]
            sizes = [cgutils.intp_t(element.bitwidth // 8)]  # of the whole, then the strides
            for length in reversed(lengths):
                sizes.insert(0, builder.mul(sizes[0], length))
            memory = context.nrt.meminfo_alloc_aligned(builder, sizes[0], _CACHE_LINE)
            data = context.nrt.meminfo_data(builder, memory)
            if is_zeroed:
                cgutils.memset(builder, data, sizes[0], 0)
            array = context.make_array(result)(context, builder)
            context.populate_array(
                array,
                data=builder.bitcast(data, array.data.type),
                shape=lengths,
                strides=sizes[1:],
                itemsize=sizes[-1],
                meminfo=memory,
            )
            return array._getvalue()  # Numba's way for an extension to return a structure

        lengths = types.UniTuple(types.intp, result.ndim) if is_tuple else types.intp
        return result(lengths, dtype or types.none), generate

    return allocate


aligned_empty, aligned_zeros = _allocator(False), _allocator(True)
"""Take a shape and a type, by default float32. The array starts on a cache line, so that no
register straddles two."""
