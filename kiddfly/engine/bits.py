"""Bit and memory tricks, behind names.

A word is an int64 used as a set: bit i says whether i is a member. Each function has a plain
Python body, which says what it means, and a compiled form of a few machine instructions.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, overload, type_callable

from kiddfly.support.arrays import CACHE_LINE

WORD_BITS = 64
_ALL_BITS = (1 << WORD_BITS) - 1

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PIECE = 64
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)


def _word_operation(emit: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Compile a function from words to a word as the instructions that `emit` builds."""

    def attach(function: _Function) -> _Function:
        arity = function.__code__.co_argcount
        typer = (lambda a: types.int64) if arity == 1 else (lambda a, b: types.int64)
        type_callable(function)(lambda context: typer)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            words = [
                context.cast(builder, value, kind, types.int64)
                for value, kind in zip(values, signature.args, strict=True)
            ]
            return emit(context, builder, *words)

        lower_builtin(function, *[types.Integer] * arity)(lower)
        return function

    return attach


@_word_operation(lambda context, builder, word: builder.ctpop(word))
def count_bits(word: int) -> int:
    """How many members the word has."""
    return (int(word) & _ALL_BITS).bit_count()


@_word_operation(lambda context, builder, word: builder.cttz(word, cgutils.false_bit))
def lowest_bit(word: int) -> int:
    """The least member, or 64 if there is none."""
    return next(iter(members(word)), WORD_BITS)


@_word_operation(lambda context, builder, word: builder.and_(word, builder.sub(word, _WORD(1))))
def without_lowest_bit(word: int) -> int:
    # Subtracting one flips the lowest set bit and only the zeros below it.
    return word & (word - 1)


def _emit_nth_bit(context: Any, builder: Any, word: Any, rank: Any) -> Any:
    *_, cpu_features = context.codegen().magic_tuple()
    if "+bmi2" in cpu_features:
        # PDEP lays the bits of 1 << rank along the word's set bits, so just the nth stays set.
        deposit = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_WORD, [_WORD, _WORD]), "llvm.x86.bmi.pdep.64"
        )
        rest = builder.call(deposit, [builder.shl(_WORD(1), rank), word])
    else:
        remaining = cgutils.alloca_once_value(builder, word)
        with cgutils.for_range(builder, rank):
            rest = builder.load(remaining)
            builder.store(builder.and_(rest, builder.sub(rest, _WORD(1))), remaining)
        rest = builder.load(remaining)
    return builder.cttz(rest, cgutils.false_bit)


@_word_operation(_emit_nth_bit)
def nth_bit(word: int, rank: int) -> int:
    """The member that has `rank` members below it."""
    return members(word)[rank]


def _emit_scale(context: Any, builder: Any, fraction: Any, count: Any) -> Any:
    wide = ir.IntType(2 * WORD_BITS)
    product = builder.mul(builder.zext(fraction, wide), builder.zext(count, wide))
    return builder.trunc(builder.lshr(product, wide(WORD_BITS)), _WORD)


@_word_operation(_emit_scale)
def scale(fraction: int, count: int) -> int:
    """Map 64 random bits onto range(count): read as a fraction of 1, they need no division."""
    return (int(fraction) & _ALL_BITS) * count >> WORD_BITS


def members(word: int) -> list[int]:
    """The members in order. For Python only, as it builds a list."""
    return [bit for bit in range(WORD_BITS) if int(word) >> bit & 1]


def _memory(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    """The address and the size in bytes of a record or a contiguous array."""
    if isinstance(kind, types.Record):
        return builder.bitcast(value, _BYTE.as_pointer()), _WORD(kind.size)
    array = context.make_array(kind)(context, builder, value)
    return builder.bitcast(array.data, _BYTE.as_pointer()), builder.mul(
        array.nitems, array.itemsize
    )


def _is_block(kind: Any) -> bool:
    return isinstance(kind, types.Record) or (isinstance(kind, types.Array) and kind.layout == "C")


def _smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


def _memory_operation(emit: Callable[..., None]) -> Callable[[_Function], _Function]:
    """Compile `function(target, source)` as `emit`, which gets the target's address and size."""

    def typed(typing_context: Any, target: Any, source: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address, size = _memory(context, builder, target, values[0])
            emit(context, builder, address, size, source, values[1])
            return context.get_dummy_value()

        return (types.void(target, source), lower) if _is_block(target) else None

    def attach(function: _Function) -> _Function:
        operation = intrinsic(typed)
        # Inlined, so that the size of an array inside a record is a constant to the optimiser.
        overload(function, strict=False, inline="always", jit_options={"_nrt": False})(
            lambda target, source: lambda target, source: operation(target, source)
        )
        return function

    return attach


def _emit_write_bits(
    context: Any, builder: Any, address: Any, size: Any, kind: Any, value: Any
) -> None:
    # Give each of 64 lanes the byte that holds its bit, mask that bit, and cap the lane at 1.
    word = context.cast(builder, value, kind, types.int64)
    lanes, bits = ir.VectorType(_BYTE, WORD_BITS), range(WORD_BITS)
    octets = builder.bitcast(word, ir.VectorType(_BYTE, 8))
    sources = ir.Constant(ir.VectorType(ir.IntType(32), WORD_BITS), [bit // 8 for bit in bits])
    spread = builder.shuffle_vector(octets, octets, sources)
    masked = builder.and_(spread, ir.Constant(lanes, [1 << bit % 8 for bit in bits]))
    least = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(lanes, [lanes, lanes]), "llvm.umin.v64i8"
    )
    widened = cgutils.alloca_once(builder, lanes)
    builder.store(builder.call(least, [masked, ir.Constant(lanes, [1] * WORD_BITS)]), widened)
    cgutils.raw_memcpy(builder, address, widened, _smaller(builder, size, _WORD(WORD_BITS)), 1)


@_memory_operation(_emit_write_bits)
def write_bits(target: Any, word: int) -> None:
    """Write bit i of the word to element i of an int8 array, for up to 64 elements."""
    for bit in range(min(len(target), WORD_BITS)):
        target[bit] = int(word) >> bit & 1


def nonzero_bits(source: Any) -> int:
    """The word whose bit i says if element i of a record's int8 array, read flat, is not 0."""
    return sum(1 << bit for bit, value in enumerate(source.flat) if value)


@type_callable(nonzero_bits)  # type: ignore[untyped-decorator]
def _type_nonzero_bits(context: Any) -> Any:
    def typer(source: Any) -> Any:
        is_bytes = isinstance(source, types.NestedArray) and source.dtype == types.int8
        return types.int64 if is_bytes and source.nitems < WORD_BITS else None

    return typer


@lower_builtin(nonzero_bits, types.NestedArray)  # type: ignore[untyped-decorator]
def _emit_nonzero_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    # The reverse of write_bits: compare all the bytes at once, and read the answers as a number.
    kind = signature.args[0]
    vector = ir.VectorType(_BYTE, kind.nitems)
    address, _ = _memory(context, builder, kind, values[0])
    elements = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
    lanes = builder.icmp_unsigned("!=", elements, ir.Constant(vector, None))
    return builder.zext(builder.bitcast(lanes, ir.IntType(kind.nitems)), _WORD)


def _emit_copy(context: Any, builder: Any, address: Any, size: Any, kind: Any, value: Any) -> None:
    source, source_size = _memory(context, builder, kind, value)
    if not (isinstance(size, ir.Constant) and isinstance(source_size, ir.Constant)):
        cgutils.raw_memmove(builder, address, source, _smaller(builder, size, source_size), 1)
        return
    # A record goes in short pieces, which become vector moves; a library call is much slower.
    total = min(size.constant, source_size.constant)
    for start in range(0, total, _PIECE):
        to, whence = (builder.gep(pointer, [_WORD(start)]) for pointer in (address, source))
        cgutils.raw_memmove(builder, to, whence, _WORD(min(_PIECE, total - start)), 1)


@_memory_operation(_emit_copy)
def copy_into(target: Any, source: Any) -> None:
    """Copy a record or an array as one block. Numba's own assignment goes a byte at a time."""
    for field in target.dtype.names or [...]:
        target[field] = source[field]


def spare_like(record: Any) -> Any:
    """A record of the same type on the stack, with nothing written in it yet."""
    return record.copy()


type_callable(spare_like)(lambda context: lambda record: record)


@lower_builtin(spare_like, types.Record)  # type: ignore[untyped-decorator]
def _emit_spare(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    spare = cgutils.alloca_once(builder, context.get_data_type(signature.args[0]))
    spare.align = CACHE_LINE
    return spare


def copy_past_cache(target: Any, source: Any) -> None:
    """Copy a record straight to memory, which saves reading in the lines that it replaces.

    The target must be whole cache lines. Call `finish_copies` before another thread reads it.
    """
    copy_into(target, source)


type_callable(copy_past_cache)(lambda context: lambda a, b: types.void if a == b else None)


@lower_builtin(copy_past_cache, types.Record, types.Record)  # type: ignore[untyped-decorator]
def _emit_copy_past_cache(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    line = ir.VectorType(_WORD, CACHE_LINE // 8).as_pointer()
    target, source = (builder.bitcast(value, line) for value in values)
    hint = builder.module.add_metadata([ir.IntType(32)(1)])
    for index in range(signature.args[0].size // CACHE_LINE):
        value = builder.load(builder.gep(source, [_WORD(index)]), align=1)
        store = builder.store(value, builder.gep(target, [_WORD(index)]), align=CACHE_LINE)
        store.set_metadata("nontemporal", hint)
    return context.get_dummy_value()


def finish_copies() -> None:
    """Wait until all that `copy_past_cache` wrote is in memory."""


type_callable(finish_copies)(lambda context: lambda: types.void)


@lower_builtin(finish_copies)  # type: ignore[untyped-decorator]
def _emit_fence(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.fence("seq_cst")
    return context.get_dummy_value()


def same_bytes(first: Any, second: Any) -> bool:
    """Whether two records of one type are alike in every byte."""
    return bool(first.tobytes() == second.tobytes())


@type_callable(same_bytes)  # type: ignore[untyped-decorator]
def _type_same_bytes(context: Any) -> Any:
    return lambda first, second: types.boolean if first == second else None


@lower_builtin(same_bytes, types.Record, types.Record)  # type: ignore[untyped-decorator]
def _emit_same_bytes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    whole = ir.IntType(8 * signature.args[0].size).as_pointer()
    first, second = (builder.load(builder.bitcast(value, whole), align=1) for value in values)
    return builder.icmp_unsigned("==", first, second)


def _emit_fill(context: Any, builder: Any, address: Any, size: Any, kind: Any, value: Any) -> None:
    cgutils.memset(builder, address, size, context.cast(builder, value, kind, types.int8))


@_memory_operation(_emit_fill)
def fill_bytes(target: Any, byte: int) -> None:
    """Set every byte of a record or an array: 0 clears any type, and -1 suits any integer."""
    for field in target.dtype.names or [...]:
        target[field] = byte
