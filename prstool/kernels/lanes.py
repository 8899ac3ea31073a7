"""A value of 16 float32 lanes for kernels, with arithmetic that reads as on a scalar.

Numba vectorises neither exp nor short loops with several outputs. This type is an LLVM vector, which every CPU
computes in the widest registers that it has. Arrays of lanes are C-ordered float32 with LANES columns.
"""

import operator
from collections.abc import Callable
from math import factorial, log
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from prstool.kernels.compile import intrinsic

LANES = 16
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_SMALLEST_EXPONENT = -60.0  # keeps products clear of subnormal numbers, which are slow
_ROUNDER = 1.5 * 2**23  # adding this leaves a float32's nearest integer in its low bits


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("lanes")


_lanes = Lanes()
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Lanes as they are, and a number in every lane."""
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(
            builder, *(_as_lanes(context, builder, *pair) for pair in zip(signature.args, values, strict=True))
        )

    return generate


def _define(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda context: lambda left, right: _lanes if left == _lanes else None)
    generate = _lanewise(lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"]))
    lower_builtin(function, Lanes, types.Any)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def row_pointer(context: Any, builder: Any, kind: Any, array: Any, row: Any, lanes: int = LANES) -> Any:
    """The address of one row of a C-ordered float32 array, as a vector."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, ir.VectorType(ir.FloatType(), lanes).as_pointer()), [row])


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _exp2(builder: Any, x: Any) -> Any:
    x = _maximum(builder, x, _FLOATS(_SMALLEST_EXPONENT))
    shifted = builder.fadd(x, _FLOATS(_ROUNDER))
    fraction = builder.fsub(x, builder.fsub(shifted, _FLOATS(_ROUNDER)))
    series, *lower_terms = (_FLOATS(log(2) ** power / factorial(power)) for power in (4, 3, 2, 1, 0))
    for term in lower_terms:
        series = builder.fadd(builder.fmul(series, fraction, flags=["contract"]), term, flags=["contract"])
    exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(23))
    return builder.bitcast(builder.add(builder.bitcast(series, _INTEGERS), exponent), _FLOATS)


def _sqrt(builder: Any, x: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), [x])


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(row_pointer(context, builder, signature.args[0], *values[:2]), align=4)

    return _lanes(types.float32[:, ::1], types.intp), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], row_pointer(context, builder, signature.args[0], *values[:2]), align=4)

    return types.void(types.float32[:, ::1], types.intp, _lanes), generate


@intrinsic
def in_every_lane(typing: Any, number: Any) -> Any:
    return _lanes(number), _lanewise(lambda builder, value: value)


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    return _lanes(left, right), _lanewise(_maximum)


@intrinsic
def if_below(typing: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    def choose(builder: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", value, limit), then, otherwise)

    return _lanes(value, limit, then, otherwise), _lanewise(choose)


@intrinsic
def exp2(typing: Any, x: Any) -> Any:
    """2 to the power of x ≤ 0, to a relative 6e-5, and never below 2⁻⁶⁰."""
    return _lanes(x), _lanewise(_exp2)


@intrinsic
def sqrt(typing: Any, x: Any) -> Any:
    return _lanes(x), _lanewise(_sqrt)
