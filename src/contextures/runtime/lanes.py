"""Short vectors for compiled loops, which stay in the processor's registers.

Numba vectorises a loop over an array, but then writes each partial sum back to memory, which
is slow. *Lanes* are LLVM's own vectors, which it maps onto whatever registers the processor has.
Their number must be a constant, and a power of 2 if they are to be fast.
Positions count the entries of a C-ordered array as if it were flat, and are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_MAY_FUSE = ("contract",)  # a product with the sum that follows it


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        number = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, lanes.count))


def _operation(typing: Any) -> Any:
    return intrinsic(prefer_literal=True)(typing)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, lanes: _Lanes) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [at]), context.get_value_type(lanes).as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    """Return lanes as they are, and put a number into every lane."""
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    empty = context.get_constant_undef(lanes)
    first = builder.insert_element(empty, number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, lanes.count)(None))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    pairs = zip(values, signature.args, strict=True)
    return [_spread(context, builder, value, kind, signature.args[0]) for value, kind in pairs]


@_operation
def zeros(_: Any, array: Any, count: Any) -> Any:
    """`count` lanes of the array's type."""
    lanes = _Lanes(array.dtype, count.literal_value)
    return lanes(array, count), lambda context, *_: context.get_constant_null(lanes)


@_operation
def load(_: Any, like: Any, array: Any, at: Any) -> Any:
    """As many of the array's entries from position `at` as there are lanes in `like`."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[1], values[2], like), align=1)

    return (like(like, array, types.intp), build) if _holds(array, like) else None


@_operation
def store(_: Any, lanes: Any, array: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(
            values[0], _address(context, builder, array, values[1], values[2], lanes), align=1
        )
        return context.get_dummy_value()

    return (types.none(lanes, array, types.intp), build) if _holds(array, lanes) else None


def _holds(array: Any, lanes: _Lanes) -> bool:
    return bool(array.dtype == lanes.dtype and array.layout == "C")


@_operation
def minus(_: Any, lanes: Any, other: Any) -> Any:
    """Here and below, each operand but the first may be one number for all the lanes."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fsub(*_operands(context, builder, signature, values))

    return lanes(lanes, other), build


@_operation
def plus_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        so_far, *factors = _operands(context, builder, signature, values)
        return builder.fadd(so_far, builder.fmul(*factors, flags=_MAY_FUSE), flags=_MAY_FUSE)

    return total(total, left, right), build


@_operation
def larger(_: Any, lanes: Any, other: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = _operands(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", left, right), left, right)

    return lanes(lanes, other), build


@_operation
def at_most(_: Any, lanes: Any, bound: Any) -> Any:
    """A whole number whose bit i says whether lane i is at most the bound."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        truths = builder.fcmp_ordered("<=", *_operands(context, builder, signature, values))
        return builder.zext(builder.bitcast(truths, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes, bound), build


@_operation
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), build
