"""Each compiled bit trick does what its plain body says."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import binding

from kiddfly.authoring import action_bits, members, record_dtype
from kiddfly.compiler import bits
from kiddfly.engine import streams
from tests.helpers import run_python

WORDS = st.integers(-(2**63), 2**63 - 1)


@numba.njit
def compiled_tricks(word, rank, flags):
    bits.write_bits(flags, word)
    return (
        bits.count_bits(word),
        bits.lowest_bit(word),
        bits.without_lowest_bit(word >> 1),
        bits.nth_bit(word, rank),
        bits.scale(word, 1000),
    )


@given(word=WORDS.filter(bool), data=st.data(), size=st.integers(1, 70))
def test_the_compiled_forms_match(word, data, size):
    rank = data.draw(st.integers(0, bits.count_bits(word) - 1))
    flags, expected = np.full(size + 1, 9, np.int8), np.full(size + 1, 9, np.int8)
    assert compiled_tricks(word, rank, flags[:size]) == compiled_tricks.py_func(
        word, rank, expected[:size]
    )
    assert np.array_equal(flags, expected)


@numba.njit
def compiled_fields(word, records):
    record = records[0]
    bits.write_bits(record.a, word)
    bits.write_bits(record.b, word)
    bits.write_bits(record.c, word)
    bits.write_bits(record.d, word)
    bits.write_bits(record.e, word)


@given(word=WORDS)
def test_bits_fill_just_their_field_of_a_record(word):
    sizes = {"a": 1, "b": 7, "c": 42, "d": 64, "e": 70}
    fields = [
        each
        for name, size in sizes.items()
        for each in [(name, np.int8, (size,)), (name * 2, np.int8)]
    ]
    records = np.full(1, 9, record_dtype(*fields))
    compiled_fields(word, records)
    for name, size in sizes.items():
        assert records[name][0].tolist() == [
            word >> bit & 1 if bit < 64 else 9 for bit in range(size)
        ]
        assert records[name * 2] == 9


@numba.njit
def compiled_gather(word, records):
    return bits.gather_bits(word, records[0].sources)


@given(word=WORDS, sources=st.lists(st.integers(0, 63), min_size=64, max_size=64))
def test_gathered_bits_come_from_their_sources(word, sources):
    records = np.array([(sources,)], record_dtype(("sources", np.int8, (64,))))
    gathered = compiled_gather(word, records)
    assert gathered == compiled_gather.py_func(word, records)
    assert members(gathered) == [bit for bit in range(64) if sources[bit] in members(word)]


def test_bits_are_written_flat():
    plane = np.zeros((2, 3), np.int8)
    bits.write_bits(plane, 0b100011)
    assert plane.tolist() == [[1, 1, 0], [0, 0, 1]]


@pytest.mark.slow
def test_a_processor_without_bit_deposit_or_shuffles_plays_the_same_games(tmp_path):
    script = "import kiddfly; print(kiddfly.rollouts('loyal_captain_v0', 30).decisions)"
    plain = run_python("-c", script, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path))
    assert plain.returncode == 0, plain.stderr
    assert plain.stdout == run_python("-c", script).stdout


@pytest.mark.slow
@pytest.mark.parametrize("features", ["", "+avx2,+bmi2"])
def test_the_forms_for_older_processors_match_too(features):
    if features and not binding.get_host_cpu_features().get("avx2"):
        pytest.skip("this processor has no AVX2")
    calls = "test_the_compiled_forms_match(); test_gathered_bits_come_from_their_sources()"
    calls += "; test_bits_fill_just_their_field_of_a_record()"
    script = f"import tests.conftest; from tests.core.test_bits import *; {calls}"
    ran = run_python(
        "-c",
        script,
        NUMBA_CPU_NAME="x86-64" if features else "generic",
        NUMBA_CPU_FEATURES=features,
    )
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("count", [3, 54])
def test_draws_are_uniform(count):
    stream, tally = np.uint64(1), np.zeros(count)
    with np.errstate(over="ignore"):
        for _ in range(count * 400):
            number, stream = streams.draw(stream, count)
            tally[number] += 1
    assert np.abs(tally - 400).max() < 4 * 400**0.5


@given(first=st.integers(0, 190), choices=st.integers(0, 2**63 - 1))
def test_a_run_of_actions_is_shared_out_among_the_bitmasks(first, choices):
    found = [
        64 * index + bit
        for index in range(4)
        for bit in members(action_bits(first, choices, index))
    ]
    assert found == [first + bit for bit in members(choices)]
