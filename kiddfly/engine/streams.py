"""Random streams. A stream is one uint64, advanced and scrambled as in SplitMix64."""

import math
import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.bits import scale
from kiddfly.compiler.specialise import compiled
from kiddfly.support.arrays import integers
from kiddfly.support.checks import whole_number

Stream = Any

# The purposes of `episode_draw`. An episode's lower branches are taken by the functions here.
GAME_DRAW, OPPONENT_DRAW, SEAT_DRAW, OPENING_DRAW = 3, 4, 5, 6

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)


def checked_seed(seed: Any) -> int:
    """The seed as 64 bits; None asks the operating system for one."""
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0) % 2**64


@compiled
def scramble(stream: Stream) -> Stream:
    stream = (stream ^ stream >> np.uint64(30)) * _FIRST_FACTOR
    stream = (stream ^ stream >> np.uint64(27)) * _SECOND_FACTOR
    return stream ^ stream >> np.uint64(31)


@compiled
def branch(stream: Stream, label: Any) -> Stream:
    """A stream that is unrelated to its parent and to those with other labels."""
    return scramble(scramble(stream + _STRIDE) + np.uint64(label) * _STRIDE)


@compiled
def episode_streams(seed: Stream, game_index: Any, episode: Any) -> tuple[Stream, Stream, Stream]:
    """For chance, random actions and opponents: drawing from one never shifts another."""
    root = branch(branch(seed, game_index), episode)
    return branch(root, 0), branch(root, 1), branch(root, 2)


@compiled
def episode_draw(seed: Stream, game_index: Any, episode: Any, purpose: int, count: int) -> Any:
    """A number in range(count) that belongs to an episode. It shifts none of `episode_streams`."""
    return branch(branch(branch(seed, game_index), episode), purpose) % np.uint64(count)


def drawn_places(seed: Any, game_index: Any, episode: Any, count: int) -> NDArray[np.int64]:
    """Which of a pool's games these episodes play, for numbers or arrays."""
    seed, game_index, episode = (
        np.array(n, np.uint64, ndmin=1) for n in (seed, game_index, episode)
    )
    with np.errstate(over="ignore"):  # streams wrap round on purpose
        places: NDArray[np.uint64] = episode_draw(seed, game_index, episode, GAME_DRAW, count)
    return places.astype(np.int64)


@compiled
def draw(stream: Stream, count: int) -> tuple[int, Stream]:
    """A uniform number in range(count), and the stream to draw the next one from."""
    stream += _STRIDE
    return scale(scramble(stream), count), stream


@compiled
def draw_gumbel(stream: Stream) -> tuple[float, Stream]:
    """A number from the standard Gumbel distribution, and the stream for the next."""
    number, stream = draw(stream, 2**52)
    return -math.log(-math.log((number + 0.5) / 2**52)), stream


@compiled
def next_seed(stream: Stream) -> tuple[Stream, Stream]:
    """The start of a new stream, and the stream to take the next one from."""
    stream += _STRIDE
    return scramble(stream), stream


def seeds_for(seed: Any, labels: NDArray[np.int64]) -> NDArray[np.uint64]:
    """The caller's seed for each label, or a `branch` of one seed for all of them."""
    if np.ndim(seed):
        return integers("seed", seed, len(labels)).view(np.uint64)
    root = np.uint64(checked_seed(seed))
    with np.errstate(over="ignore"):  # streams wrap round on purpose
        seeds: NDArray[np.uint64] = branch(root, labels)
    return seeds
