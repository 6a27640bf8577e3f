"""Observations as a network's inputs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.envs.batch import BatchEnv
from kiddfly.envs.spaces import observation_highs
from kiddfly.errors import InputError
from kiddfly.game import Game, as_game
from kiddfly.support.arrays import chosen_indices, finite_floats
from kiddfly.support.checks import one_of, whole_number

# Users' models depend on what `of` gives, so these never change.
_SAMPLE_GAMES, _SAMPLE_STEPS, _SAMPLE_SEED = 256, 500, 0
_LEAST_SPREAD = 0.5  # or a rare flag would be scaled up enormously
_COUNT_HIGH, _LEAST_COUNT_SPREAD = 127, 16


@dataclass(frozen=True, eq=False)
class Features:
    """Turns observations of `observation_size` into `(observation[entries] - mean) * scale`."""

    observation_size: int
    entries: NDArray[np.int64]
    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    _setup: str = field(default="", kw_only=True, repr=False)

    def __post_init__(self) -> None:
        size = whole_number("observation_size", self.observation_size, 1)
        entries = chosen_indices("entries", self.entries, size, distinct=True)
        if not entries.size:
            raise InputError("features need at least one entry of the observation")
        mean = finite_floats("mean", self.mean, entries.shape)
        scale = finite_floats("scale", self.scale, entries.shape)
        entries.flags.writeable = mean.flags.writeable = scale.flags.writeable = False
        vars(self).update(entries=entries, mean=mean, scale=scale)

    @classmethod
    def of(cls, game: Game | str, ignore: Iterable[str] = ()) -> "Features":
        """The entries that vary in a fixed sample of random play, centred and of like size.

        That leaves out the deck or components and the options, which are the same throughout,
        and the parts of the observation that `ignore` names.
        """
        game = as_game(game)
        parts, names = game.observation_parts, [ignore] if isinstance(ignore, str) else ignore or ()
        ignored = [parts[one_of("an ignored part", name, parts)] for name in names]
        batch = BatchEnv(game, _SAMPLE_GAMES, _SAMPLE_SEED, copy=False)
        step, (size,) = batch.reset(), game.observation_shape
        sums, squares = np.zeros((2, size), np.int64)
        for _ in range(_SAMPLE_STEPS):
            sums += step.observation.sum(axis=0, dtype=np.int32)
            squares += np.square(step.observation, dtype=np.int16).sum(axis=0, dtype=np.int32)
            step = batch.step(batch.random_actions())
        count = _SAMPLE_GAMES * _SAMPLE_STEPS
        spread = np.sqrt(count * squares - sums**2) / count
        # Good players go on for longer than random ones, so counts are kept whatever was seen.
        is_count = observation_highs(game) == _COUNT_HIGH
        spread[is_count] = np.maximum(spread[is_count], _LEAST_COUNT_SPREAD)
        for part in ignored:
            spread[part] = 0
        entries = np.flatnonzero(spread)
        scale = 1 / np.maximum(spread[entries], _LEAST_SPREAD)
        mean = sums[entries] / count
        return cls(size, entries, mean.astype("f4"), scale.astype("f4"), _setup=setup_of(game))

    def __len__(self) -> int:
        return len(self.entries)

    def __call__(self, observation: ArrayLike) -> NDArray[np.float32]:
        """For one observation or a batch."""
        if isinstance(observation, dict):
            raise InputError('features take an array: give the dict\'s entry "observation"')
        array = np.asarray(observation)
        if array.shape[-1:] != (self.observation_size,):
            raise InputError(
                f"observations must have {self.observation_size} entries, not shape {array.shape}"
            )
        inputs: NDArray[np.float32] = array.take(self.entries, axis=-1).astype(np.float32)
        inputs -= self.mean
        inputs *= self.scale
        return inputs


def setup_of(game: Game) -> str:
    """What fixes the meaning of each entry of an observation."""
    return f"{game.id} with {game.num_players} players"


def checked_features(features: Features | None, game: Game) -> Features:
    """None stands for the raw observation."""
    (size,) = game.observation_shape
    if features is None:
        return Features(size, np.arange(size), np.zeros(size, "f4"), np.ones(size, "f4"))
    if not isinstance(features, Features):
        raise InputError(f"features must be a Features or None, not {type(features).__name__}")
    if features._setup not in ("", setup_of(game)):
        raise InputError(f"the features are for {features._setup}, not {setup_of(game)}")
    if features.observation_size != size:
        raise InputError(
            f"the features take observations of {features.observation_size} entries, "
            f"but {game.id} has {size}"
        )
    return features
