"""The machine instructions that stand for the functions of `bits`, `memory` and `vectors`.

A form gets an llvmlite builder, and then an int64 for each `int` argument and a `Block` for each
other. `numba_internals` makes them known to numba.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from llvmlite import __version__, binding, ir

from kiddfly.compiler import bits, memory, vectors
from kiddfly.compiler.bits import WORD_BITS
from kiddfly.support.arrays import CACHE_LINE

Builder: TypeAlias = Any
Value: TypeAlias = Any
Form: TypeAlias = Callable[..., Value]

LLVM_VERSION: str = __version__
BYTE, WORD = ir.IntType(8), ir.IntType(WORD_BITS)
_SINGLES = ir.VectorType(ir.FloatType(), vectors.LANES)
_FALSE = ir.IntType(1)(0)

FORMS: dict[Callable[..., Any], dict[str, Form]] = {}
"""Each function's forms by the processor feature that they need. The first to fit is used."""


class Block(NamedTuple):
    """A record or a contiguous array."""

    address: Value
    size: Value
    """In bytes. It is a constant for a record and for an array inside one."""


def module_of_globals(module: Any, mark: str) -> Any:
    """A module of just those global variables whose names have the mark."""
    return binding.parse_assembly(
        "\n".join(str(variable) for variable in module.global_variables if mark in variable.name)
    )


def _form_of(function: Callable[..., Any], needs: str = "") -> Callable[[Form], Form]:
    return lambda form: FORMS.setdefault(function, {}).setdefault(needs, form)


def _call(builder: Builder, name: str, *arguments: Value) -> Value:
    """Call an intrinsic whose result is of the type of its first argument."""
    kind = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)


def _move(builder: Builder, target: Value, source: Value, size: Value) -> None:
    memmove = builder.module.declare_intrinsic("llvm.memmove", [target.type, source.type, WORD])
    builder.call(memmove, [target, source, size, _FALSE])


def _load(builder: Builder, block: Block, kind: Any) -> Value:
    return builder.load(builder.bitcast(block.address, kind.as_pointer()), align=1)


def _element(builder: Builder, block: Block, kind: Any, place: Value) -> Value:
    elements = builder.bitcast(block.address, kind.as_pointer())
    return builder.load(builder.gep(elements, [place]), align=1)


def _store(builder: Builder, block: Block, value: Value) -> None:
    builder.store(value, builder.bitcast(block.address, value.type.as_pointer()), align=1)


def _on_stack(builder: Builder, kind: Any) -> Value:
    with builder.goto_entry_block():  # or a loop would take more of the stack each time round
        space = builder.alloca(kind)
    space.align = CACHE_LINE
    return space


def _smaller(builder: Builder, first: Value, second: Value) -> Value:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


def _lanes_of(kind: Any, byte: int) -> Value:
    return kind([byte] * kind.count)


def _repeated(builder: Builder, vector: Value, places: list[int]) -> Value:
    chosen = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places)
    return builder.shuffle_vector(vector, vector, chosen)


def _in_each(builder: Builder, kind: Any, value: Value) -> Value:
    return _repeated(builder, builder.insert_element(kind(None), value, WORD(0)), [0] * kind.count)


@_form_of(bits.count_bits)
def count_bits(builder: Builder, word: Value) -> Value:
    return builder.ctpop(word)


@_form_of(bits.lowest_bit)
def lowest_bit(builder: Builder, word: Value) -> Value:
    return builder.cttz(word, _FALSE)


@_form_of(bits.without_lowest_bit)
def without_lowest_bit(builder: Builder, word: Value) -> Value:
    return builder.and_(word, builder.sub(word, WORD(1)))


@_form_of(bits.nth_bit, needs="+bmi2")
def nth_bit_by_deposit(builder: Builder, word: Value, rank: Value) -> Value:
    # PDEP lays the bits of 1 << rank along the word's set bits, so just the nth stays set.
    only = _call(builder, "llvm.x86.bmi.pdep.64", builder.shl(WORD(1), rank), word)
    return lowest_bit(builder, only)


@_form_of(bits.nth_bit)
def nth_bit_by_loop(builder: Builder, word: Value, rank: Value) -> Value:
    before, loop, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    rest, left = builder.phi(WORD), builder.phi(WORD)
    rest.incomings += [(word, before), (without_lowest_bit(builder, rest), loop)]
    left.incomings += [(rank, before), (builder.sub(left, WORD(1)), loop)]
    builder.cbranch(builder.icmp_signed(">", left, WORD(0)), loop, after)
    builder.position_at_end(after)
    return lowest_bit(builder, rest)


@_form_of(bits.scale)
def scale(builder: Builder, fraction: Value, count: Value) -> Value:
    wide = ir.IntType(2 * WORD_BITS)
    product = builder.mul(builder.zext(fraction, wide), builder.zext(count, wide))
    return builder.trunc(builder.lshr(product, wide(WORD_BITS)), WORD)


def _as_bytes(builder: Builder, word: Value, count: int) -> Value:
    """A vector with a 0 or a 1 for each of the word's lowest bits."""
    flags = ir.VectorType(_FALSE.type, count)
    lowest = builder.bitcast(builder.trunc(word, ir.IntType(count)), flags)
    return builder.zext(lowest, ir.VectorType(BYTE, count))


@_form_of(bits.write_bits)
def write_bits(builder: Builder, target: Block, word: Value) -> None:
    if isinstance(target.size, ir.Constant) and (size := min(target.size.constant, WORD_BITS)):
        # Two pieces that overlap are quicker than an exact fit, which may take five.
        count = 1 << size.bit_length() - 1
        for first in sorted({0, size - count}):
            piece = Block(builder.gep(target.address, [WORD(first)]), None)
            _store(builder, piece, _as_bytes(builder, builder.lshr(word, WORD(first)), count))
        return
    flags = _on_stack(builder, ir.VectorType(BYTE, WORD_BITS))
    builder.store(_as_bytes(builder, word, WORD_BITS), flags)
    size = _smaller(builder, target.size, WORD(WORD_BITS))
    _move(builder, target.address, builder.bitcast(flags, BYTE.as_pointer()), size)


@_form_of(bits.nonzero_bits)
def nonzero_bits(builder: Builder, source: Block) -> Value:
    # The reverse of write_bits: compare all the bytes at once, and read the answers as a number.
    vector = ir.VectorType(BYTE, source.size.constant)
    lanes = builder.icmp_unsigned("!=", _load(builder, source, vector), vector(None))
    return builder.zext(builder.bitcast(lanes, ir.IntType(vector.count)), WORD)


@_form_of(bits.gather_bits, needs="+avx512bitalg")
def gather_bits_at_once(builder: Builder, word: Value, sources: Block) -> Value:
    lanes, flags = ir.VectorType(BYTE, WORD_BITS), ir.VectorType(_FALSE.type, WORD_BITS)
    name, kind = "llvm.x86.avx512.vpshufbitqmb.512", ir.FunctionType(flags, [lanes, lanes])
    words = builder.bitcast(_in_each(builder, ir.VectorType(WORD, 8), word), lanes)
    arguments = words, _load(builder, sources, lanes)
    gathered = builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)
    return builder.bitcast(gathered, WORD)


@_form_of(bits.gather_bits, needs="+avx2")
def gather_bits_by_shuffle(builder: Builder, word: Value, sources: Block) -> Value:
    # Each lane fetches the byte that holds its bit, and a mask of that bit, 32 lanes at a time.
    half, shuffle = ir.VectorType(BYTE, 32), "llvm.x86.avx2.pshuf.b"
    octets = _repeated(builder, builder.bitcast(word, ir.VectorType(BYTE, 8)), [*range(8)] * 4)
    masks, gathered = half([1 << lane % 8 for lane in range(32)]), WORD(0)
    for first in (0, 32):
        wanted = _load(builder, Block(builder.gep(sources.address, [WORD(first)]), None), half)
        held = _call(builder, shuffle, octets, builder.lshr(wanted, _lanes_of(half, 3)))
        mask = _call(builder, shuffle, masks, wanted)
        is_set = builder.icmp_unsigned("==", builder.and_(held, mask), mask)
        found = builder.zext(builder.bitcast(is_set, ir.IntType(32)), WORD)
        gathered = builder.or_(gathered, builder.shl(found, WORD(first)))
    return gathered


@_form_of(bits.gather_bits)
def gather_bits_by_choice(builder: Builder, word: Value, sources: Block) -> Value:
    # Each lane finds its byte among the eight by three choices of two, as any vector unit can.
    lanes = ir.VectorType(BYTE, WORD_BITS)
    wanted, octets = _load(builder, sources, lanes), builder.bitcast(word, ir.VectorType(BYTE, 8))
    held = [_repeated(builder, octets, [place] * WORD_BITS) for place in range(8)]
    for weight in (8, 16, 32):
        digit = builder.and_(wanted, _lanes_of(lanes, weight))
        is_odd = builder.icmp_unsigned("!=", digit, lanes(None))
        pairs = zip(held[::2], held[1::2], strict=True)
        held = [builder.select(is_odd, odd, even) for even, odd in pairs]
    lowered = builder.lshr(held[0], builder.and_(wanted, _lanes_of(lanes, 7)))
    return builder.bitcast(builder.trunc(lowered, ir.VectorType(ir.IntType(1), WORD_BITS)), WORD)


@_form_of(memory.copy_into)
def copy_into(builder: Builder, target: Block, source: Block) -> None:
    if not (isinstance(target.size, ir.Constant) and isinstance(source.size, ir.Constant)):
        _move(builder, target.address, source.address, _smaller(builder, target.size, source.size))
        return
    # Short pieces become vector moves; a library call is much slower.
    total = min(target.size.constant, source.size.constant)
    for start in range(0, total, CACHE_LINE):
        to, whence = (builder.gep(block.address, [WORD(start)]) for block in (target, source))
        _move(builder, to, whence, WORD(min(CACHE_LINE, total - start)))


@_form_of(memory.copy_piece)
def copy_piece(builder: Builder, target: Block, to: Value, source: Block, start: Value) -> None:
    ends = builder.gep(target.address, [to]), builder.gep(source.address, [start])
    _move(builder, *ends, WORD(memory.PIECE))


@_form_of(memory.fill_bytes)
def fill_bytes(builder: Builder, target: Block, byte: Value) -> None:
    memset = builder.module.declare_intrinsic("llvm.memset", [target.address.type, WORD])
    builder.call(memset, [target.address, builder.trunc(byte, BYTE), target.size, _FALSE])


@_form_of(memory.same_bytes)
def same_bytes(builder: Builder, first: Block, second: Block) -> Value:
    whole = ir.IntType(8 * first.size.constant)
    return builder.icmp_unsigned("==", _load(builder, first, whole), _load(builder, second, whole))


@_form_of(memory.spare_like)
def spare_like(builder: Builder, record: Block) -> Value:
    return _on_stack(builder, ir.ArrayType(BYTE, record.size.constant))


@_form_of(memory.prefetch)
def prefetch(builder: Builder, record: Block) -> None:
    number = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [record.address.type, number, number, number])
    fetch = builder.module.declare_intrinsic("llvm.prefetch", [record.address.type], kind)
    for_writing, into_every_level, of_data = number(1), number(3), number(1)
    for start in range(0, record.size.constant, CACHE_LINE):
        line = builder.gep(record.address, [WORD(start)])
        builder.call(fetch, [line, for_writing, into_every_level, of_data])


def _weighed(builder: Builder, signals: Block, place: Value, weights: Block, row: Value) -> Value:
    signal = _element(builder, signals, _SINGLES.element, place)
    return builder.fmul(
        _in_each(builder, _SINGLES, signal), _element(builder, weights, _SINGLES, row)
    )


@_form_of(vectors.add_product)
def add_product(builder: Builder, sums: Block, signals: Block, weights: Block) -> None:
    # The sums stay in registers, which numba's own loops cannot be made to do.
    lanes = _SINGLES
    is_wanted = builder.fcmp_ordered("!=", _load(builder, signals, lanes), lanes(None))
    wanted, first = builder.bitcast(is_wanted, WORD), _load(builder, sums, lanes)
    with builder.if_then(builder.icmp_unsigned("!=", wanted, WORD(0))):
        before, loop, after = builder.block, *[builder.append_basic_block() for _ in range(2)]
        builder.branch(loop)
        builder.position_at_end(loop)
        rest, total = builder.phi(WORD), builder.phi(lanes)
        row = lowest_bit(builder, rest)
        added = builder.fadd(total, _weighed(builder, signals, row, weights, row))
        left = without_lowest_bit(builder, rest)
        rest.incomings += [(wanted, before), (left, loop)]
        total.incomings += [(first, before), (added, loop)]
        builder.cbranch(builder.icmp_unsigned("!=", left, WORD(0)), loop, after)
        builder.position_at_end(after)
        _store(builder, sums, added)


@_form_of(vectors.add_rows)
def add_rows(
    builder: Builder, sums: Block, weights: Block, signals: Block, rows: Block, count: Value
) -> None:
    first = _load(builder, sums, _SINGLES)
    before, loop, after = builder.block, *[builder.append_basic_block() for _ in range(2)]
    builder.branch(loop)
    builder.position_at_end(loop)
    at, total = builder.phi(WORD), builder.phi(_SINGLES)
    places = [builder.add(at, WORD(offset)) for offset in range(vectors.ROWS_AT_ONCE)]
    a, b, c, d = (
        _weighed(builder, signals, place, weights, _element(builder, rows, ir.IntType(32), place))
        for place in places
    )
    added = builder.fadd(total, builder.fadd(builder.fadd(a, b), builder.fadd(c, d)))
    following = builder.add(at, WORD(vectors.ROWS_AT_ONCE))
    at.incomings += [(WORD(0), before), (following, loop)]
    total.incomings += [(first, before), (added, loop)]
    builder.cbranch(builder.icmp_signed("<", following, count), loop, after)
    builder.position_at_end(after)
    _store(builder, sums, added)


@_form_of(vectors.add_positive)
def add_positive(builder: Builder, sums: Block, values: Block) -> None:
    given, zeros = _load(builder, values, _SINGLES), _SINGLES(None)
    positive = builder.select(builder.fcmp_ordered("<", given, zeros), zeros, given)
    _store(builder, sums, builder.fadd(_load(builder, sums, _SINGLES), positive))


@_form_of(vectors.widen)
def widen(builder: Builder, floats: Block, integers: Block) -> None:
    given = _load(builder, integers, ir.VectorType(BYTE, vectors.LANES))
    _store(builder, floats, builder.sitofp(given, _SINGLES))
