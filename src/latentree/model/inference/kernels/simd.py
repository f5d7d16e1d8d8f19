"""A numba type for four doubles in one register.

The kernels gather and scatter whole messages, which no auto-vectoriser finds. These are LLVM's
generic vector operations, so they compile for any processor. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_jitable, register_model

LANES = 4
Vector = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
_LANE = ir.IntType(32)
_BIAS = 1023
_FRACTION_BITS = 52


def width_of(states: int) -> int:
    """The length of a message: its states, padded to whole vectors."""
    return (states + LANES - 1) // LANES * LANES


register_jitable(forceinline=True, _nrt=False)(width_of)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("latentree_vector")


_vector = _VectorType()


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


register_model(_VectorType)(_VectorModel)


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    position = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [position]), pointee.as_pointer())


def _load(_: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _DOUBLES), align=8)

    return _vector(array, position), emit


def _store(_: Any, array: Any, position: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, _DOUBLES), align=8)
        return context.get_dummy_value()

    return types.none(array, position, value), emit


def _at(_: Any, array: Any, position: Any) -> Any:
    result = types.float64 if array.dtype == types.float64 else types.intp

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_data_type(array.dtype)
        value = builder.load(_address(context, builder, signature, args, element))
        return context.cast(builder, value, array.dtype, result)

    return result(array, position), emit


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_LANE, LANES), order))


def _splat(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_DOUBLES(ir.Undefined), args[0], _LANE(0))
        return _shuffle(builder, first, [0] * LANES)

    return _vector(types.float64), emit


def _unary(result: Any, build: Callable[[Any, Any], Any]) -> Any:
    def define(_: Any, value: Any) -> Any:
        return result(_vector), lambda context, builder, signature, args: build(builder, *args)

    return intrinsic(define)


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    def define(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return build(builder, *args)

        return _vector(_vector, _vector), emit

    return intrinsic(define)


def _operator(symbol: Any, instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def choose(a, b):  # type: ignore[no-untyped-def]  # numba compares it with the lambda's
        return (lambda a, b: apply(a, b)) if a == b == _vector else None

    overload(symbol, jit_options={"forceinline": True})(choose)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    value = combine(value, _shuffle(builder, value, [2, 3, 0, 1]))
    value = combine(value, _shuffle(builder, value, [1, 0, 3, 2]))
    return builder.extract_element(value, _LANE(0))


def _add_shuffled(one: list[int], other: list[int]) -> Any:
    def build(builder: Any, a: Any, b: Any) -> Any:
        orders = (ir.Constant(ir.VectorType(_LANE, LANES), order) for order in (one, other))
        return builder.fadd(*(builder.shuffle_vector(a, b, order) for order in orders))

    return _binary(build)


def _words(value: int) -> Any:
    return _WORDS([value] * LANES)


# Adding 2**52 to a small whole number puts it in the low bits of the double, and back again.
_CARRIER = _DOUBLES([2.0**_FRACTION_BITS + _BIAS] * LANES)


def _exponent(builder: Any, value: Any) -> Any:
    biased = builder.lshr(builder.bitcast(value, _WORDS), _words(_FRACTION_BITS))
    carried = builder.or_(biased, _words((_BIAS + _FRACTION_BITS) << _FRACTION_BITS))
    return builder.fsub(builder.bitcast(carried, _DOUBLES), _CARRIER)


def _mantissa(builder: Any, value: Any) -> Any:
    fraction = builder.and_(builder.bitcast(value, _WORDS), _words(2**_FRACTION_BITS - 1))
    return builder.bitcast(builder.or_(fraction, _words(_BIAS << _FRACTION_BITS)), _DOUBLES)


def _power_of_two(builder: Any, value: Any) -> Any:
    carried = builder.fadd(_larger(builder, value, _DOUBLES([-float(_BIAS)] * LANES)), _CARRIER)
    bits = builder.shl(builder.bitcast(carried, _WORDS), _words(_FRACTION_BITS))
    return builder.bitcast(bits, _DOUBLES)


load = intrinsic(_load)  # load(array, position): four doubles from a flat position
store = intrinsic(_store)
at = intrinsic(_at)  # at(array, position): one element, without the test for a negative position
splat = intrinsic(_splat)  # one double in every lane
larger = _binary(_larger)
total = _unary(types.float64, lambda builder, v: _fold(builder, v, builder.fadd))
# half_sums(pair_sums(a, b), pair_sums(c, d)) holds the totals of a, b, c and d.
pair_sums = _add_shuffled([0, 4, 2, 6], [1, 5, 3, 7])
half_sums = _add_shuffled([0, 1, 4, 5], [2, 3, 6, 7])
largest = _unary(types.float64, lambda b, v: _fold(b, v, lambda x, y: _larger(b, x, y)))
exponent = _unary(_vector, _exponent)  # v = mantissa(v) * 2 ** exponent(v), for v > 0
mantissa = _unary(_vector, _mantissa)
power_of_two = _unary(_vector, _power_of_two)  # of whole numbers; 0 below the normal range

_operator(operator.add, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")
_operator(operator.truediv, "fdiv")
