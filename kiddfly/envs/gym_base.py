"""What Gymnasium's Env and VectorEnv share: seeding, features and pickling."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.episodes import Indices
from kiddfly.core.game import Game
from kiddfly.envs.rendering import Viewer
from kiddfly.envs.versus import Versus
from kiddfly.errors import InputError
from kiddfly.models.features import Features
from kiddfly.policies.opponents import OneOrMore
from kiddfly.support.pickling import Pickled


class GymBase(Pickled):
    _versus: Versus
    _viewer: Viewer
    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    _generators: Mapping[int, np.random.Generator] = {}
    """Those that were assigned and have not yet given their game a seed."""
    features: Features | None
    _dtype: np.dtype[Any]

    @property
    def pool(self) -> tuple[Game, ...]:
        """Return the tuple of games from which each episode draws one. `game` is the first."""
        return self._versus.pool

    def set_opponent(self, opponent: OneOrMore) -> None:
        """Set the `opponent` for future episodes: a policy, its name, or a list to draw from.

        An episode that has already begun keeps its opponent to the end.
        """
        self._versus.set_opponent(opponent)

    @property
    def np_random(self) -> np.random.Generator:
        """Return Gymnasium's generator. If you assign one, it seeds all later dice and draws."""
        generator: np.random.Generator = super().np_random  # type: ignore[misc]
        return generator

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._assign_generators([generator] * len(self._versus.everyone))
        self._np_random, self._np_random_seed = generator, -1

    def _assign_generators(self, generators: list[Any]) -> None:
        if wrong := [each for each in generators if not isinstance(each, np.random.Generator)]:
            raise InputError(f"np_random must be a NumPy Generator, not {wrong[0]!r}")
        self._generators = dict(enumerate(generators))

    def _reset_games(self, chosen: Indices, seeds: list[Any], position: Any) -> None:
        """`seeds` has one for every game, chosen or not."""
        versus, indices = self._versus, chosen.tolist()
        if not (versus.has_begun or self._generators) and all(seed is None for seed in seeds):
            first = self.np_random_seed  # type: ignore[attr-defined]
            seeds = [None if first < 0 else first + index for index in indices]
        given = [self._drawn_seed(i) if seeds[i] is None else seeds[i] for i in indices]
        with versus.all_or_nothing(always=True):
            versus.reset(chosen, given, position)
        if self._generators:
            self._generators = {i: self._generators[i] for i in self._generators.keys() - indices}

    def _drawn_seed(self, index: int) -> int | None:
        return int(self._generators[index].integers(2**63)) if index in self._generators else None

    def _heed_generators(self) -> None:
        """Before a step, in case any was assigned in mid-game."""
        if indices := sorted(self._generators):
            seeds = np.array(list(map(self._drawn_seed, indices)), np.uint64)
            self._versus.reseed(np.array(indices), seeds)
            self._generators = {}

    def _observed(self, rows: int | slice) -> NDArray[Any]:
        versus, features = self._versus, self.features
        if features is None:
            return np.array(versus.observations[rows], self._dtype)
        if features.reads_constants_of is None:
            return features(versus.observations[rows])
        places = versus.places(versus.everyone)[rows]
        return features(features.checked(versus.observations[rows], versus.pool, places))

    __copy__ = copy.deepcopy  # two environments that shared games would corrupt each other
