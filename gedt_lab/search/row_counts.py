"""A vector primitive that counts, for every bit position, how many of some rows have that bit set.

A row is 64 bytes. Rows are added in fields of 2, then 4, then 8 bits, so that one vector addition
advances up to 256 counters. The code is generic LLVM IR, which needs no particular instruction set.
"""

from collections.abc import Callable
from functools import reduce
from itertools import batched
from typing import Any, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

ROW_BYTES = 64
GROUP_SIZE = 15  # rows per call: 3 fit a field of 2 bits, and 5 such sums fit a field of 4
_VECTOR = ir.VectorType(ir.IntType(64), ROW_BYTES // 8)
_FIELD_MASKS = {1: 0x5555555555555555, 2: 0x3333333333333333, 4: 0x0F0F0F0F0F0F0F0F}


def _widen_fields(builder: Any, vectors: list[Any], width: int) -> list[Any]:
    """Separate the even and odd fields of `width` bits, which doubles each field's capacity."""
    mask, shift = (_VECTOR([value] * _VECTOR.count) for value in (_FIELD_MASKS[width], width))
    shifted = [builder.lshr(vector, shift) for vector in vectors]
    return [builder.and_(vector, mask) for vector in (*vectors, *shifted)]


def _emit_row_counts(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, indices, counts = (
        context.make_array(signature.args[i])(context, builder, arguments[i]).data
        for i in (0, 1, 4)
    )
    start, stop = arguments[2:4]
    rows, counts = (builder.bitcast(pointer, _VECTOR.as_pointer()) for pointer in (rows, counts))

    def load_row(offset: int) -> list[Any]:
        position = builder.add(start, start.type(offset))
        index = builder.load(builder.gep(indices, [position]))
        index = builder.select(builder.icmp_signed("<", position, stop), index, index.type(0))
        return [builder.load(builder.gep(rows, [index]), align=1)]

    sums = [load_row(offset) for offset in range(GROUP_SIZE)]
    for width, batch_size in (1, 3), (2, 5), (4, 1):
        widened = [_widen_fields(builder, vectors, width) for vectors in sums]
        sums = [
            [reduce(builder.add, terms) for terms in zip(*batch, strict=True)]
            for batch in batched(widened, batch_size, strict=True)
        ]
    for bit, vector in enumerate(sums[0]):
        pointer = builder.gep(counts, [start.type(bit)])
        builder.store(builder.add(builder.load(pointer, align=1), vector), pointer, align=1)
    return context.get_dummy_value()


@intrinsic
def _add_row_counts(
    typing_context: Any, rows: Any, indices: Any, start: Any, stop: Any, counts: Any
) -> Any:
    return numba.void(rows, indices, numba.int64, numba.int64, counts), _emit_row_counts


# add_row_counts(rows, indices, start, stop, counts) adds bit b of byte j of each row in
# rows[indices[start:stop][:GROUP_SIZE]] to the uint8 counts[b * ROW_BYTES + j]. Row 0 must be all
# zeros, `indices` must be readable up to start + GROUP_SIZE, and no count may exceed 255.
add_row_counts = cast(Callable[..., None], _add_row_counts)
