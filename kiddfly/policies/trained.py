"""What a weights file and an ONNX file have in common as policies."""

import os
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.episodes import typical_return
from kiddfly.core.game import Game, Pool
from kiddfly.core.loading import GameOrPool, as_pool, paying_in
from kiddfly.engine.kernels import shared_kernel
from kiddfly.errors import InputError
from kiddfly.models.fit import (
    as_variant,
    limit_of,
    require_same_files,
    require_same_setup,
    unfamiliar_options,
    with_limit_of,
)
from kiddfly.models.interface import Model
from kiddfly.policies.interface import Analysis, BasePolicy, InStep
from kiddfly.search import sampling
from kiddfly.support.checks import real_number, require_flags

_MOST_IN_A_STEP = 64  # games; more share the cost of a call, and must be open to Ctrl-C


class TrainedPolicy(BasePolicy):
    """It samples from a model's logits, in the games that the model is fit for."""

    game: Game
    temperature: float
    command: str
    pooled: bool
    any_limit: bool

    _how_to_get_values: ClassVar[str]

    samples = True
    """Its choice is a draw from its probabilities."""

    def _set_up(
        self, game: GameOrPool, temperature: float, command: str, pooled: bool, any_limit: bool
    ) -> None:
        game, *others = as_pool(game)
        require_flags(pooled=pooled, any_limit=any_limit)
        if not isinstance(command, str):
            raise InputError(f"command must be text, not {command!r}")
        vars(self).update(
            game=game,
            temperature=real_number("temperature", temperature, 0, 1000),
            command=command,
            pooled=pooled or bool(others),
            any_limit=any_limit or any(limit_of(other) != limit_of(game) for other in others),
        )

    @property
    @abstractmethod
    def as_model(self) -> Model:
        """Return the model with which it both plays and guides a search."""

    @abstractmethod
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write its file to `path` atomically."""

    @abstractmethod
    def _to_pickle(self) -> dict[str, Any]:
        """The constructor's arguments."""

    def _inputs(self, observation: NDArray[np.int8]) -> NDArray[Any]:
        """What it can see of an observation."""
        return observation

    def _for_variant(self, game: Game) -> Self:
        return type(self)(**{**self._to_pickle(), "game": game})

    def replace(self, **changes: Any) -> Self:
        """Return a copy with `changes` to the constructor's arguments, such as `temperature=0`.

        A new `game` can have another deck, but the copy keeps the turn limit that the network was
        trained with, and the `value_unit` of its values.
        """
        return self._changed(changes, self.value_unit)

    def _changed(self, changes: dict[str, Any], unit: dict[str, Any]) -> Self:
        game, *others = as_pool(changes.get("game", self.game))
        require_same_setup(self.game, game)
        game = with_limit_of(self.game, paying_in(unit, Pool([game]))[0])
        changes = {**changes, "game": game, **({"pooled": True} if others else {})}
        return type(self)(**{**self._to_pickle(), **changes})

    @property
    def value_unit(self) -> dict[str, Any]:
        """Return the options that set the rewards which its values count, as `{"reward": "score"}`.

        The dict is empty if the game has only one kind of reward, or the network has no values.
        """
        names = self.game.definition.reward_options if self.has_values else ()
        return {name: self.game.options[name] for name in names}

    def typical_return(self, pool: Pool) -> float:
        """Return the size of a typical return, in the rewards that its values count in a `pool`."""
        return typical_return(self.game)

    @property
    def _limit(self) -> int | None:
        return None if self.any_limit else limit_of(self.game)

    def _require_values(self) -> None:
        if not self.has_values:
            raise InputError(
                "the network has no value head, so it has no values and cannot guide a search; "
                + self._how_to_get_values
            )

    def probabilities(self, batch: Decisions) -> NDArray[np.float64]:
        """Return the probability of each action in a `batch`, as an `[n, actions]` array.

        The temperature is applied, and illegal actions have probability 0.
        """
        return self.analyse(batch).action_weights

    def analyse(self, decisions: Decisions) -> Analysis:
        """Return its probabilities and any values for the `decisions`, with a sampled action."""
        self._require_fit(decisions)
        outputs = np.require(self.as_model.predict(decisions), np.float32, "C")
        count, actions = len(decisions), self.game.rules.num_actions
        masks = np.array(decisions.action_mask, np.bool_, order="C")
        if masks.shape != (count, actions) or outputs[:, :actions].shape != masks.shape:
            raise InputError(f"masks and logits must have the shape {count, actions}")
        drawn, odds = np.empty(count, np.int64), np.empty(masks.shape)
        draw_all = shared_kernel(sampling.draw_all)
        draw_all(outputs, masks, self.temperature, decisions.checked_seeds(), odds, drawn)
        values = outputs[:, actions:].astype(float) if self.has_values else None
        return Analysis(drawn, odds, values, np.zeros(count, np.bool_))

    def choose(self, decisions: Decisions) -> NDArray[np.int64]:
        """Sample an action for each of the `decisions` with its seed, as an `[n]` array."""
        return self.analyse(decisions).action

    def in_step(self, pool: Pool, count: int) -> InStep | None:
        """Return it as a bot for a step of `count` games of a `pool`, if its model is compiled."""
        if count > _MOST_IN_A_STEP or not (self.is_built_in and self.as_model.cannot_fail):
            return None
        (model, work), rules = self.as_model.plug_in(pool), pool.rules
        outputs = np.zeros(rules.num_actions + pool[0].num_players * self.has_values, np.float32)
        spare = outputs, np.zeros(rules.num_actions), np.zeros(1, rules.mask_dtype)
        return InStep(sampling, sampling.Workspace(work, self.temperature, *spare), model)

    def fitted(self, pool: Pool) -> Self:
        """Return it as the games of a `pool` need it. Two or more ask for play on other files."""
        game = as_variant(self.game, pool[0])
        network = self if game is self.game else self._for_variant(game)
        require_same_setup(game, pool[0])
        if not self.pooled and len(pool) == 1:
            require_same_files(game, pool[0])
        return network.replace(pooled=True) if len(pool) > 1 and not self.pooled else network

    def caveat(self, pool: Pool) -> str | None:
        """Return a warning if the games of a `pool` have options that it has never seen."""
        return None if self.pooled else unfamiliar_options(self.game, self._inputs, pool)

    def as_guide(self, decisions: Decisions | None = None) -> Self:
        """Return it as a search needs it, if it has values and can play any `decisions` given."""
        self._require_values()
        if decisions is None:
            return self
        network = self if self.game.id == decisions.pool[0].id else self.fitted(decisions.pool)
        network._require_fit(decisions)  # noqa: SLF001
        return network

    def _require_fit(self, decisions: Decisions) -> None:
        pool = decisions.pool
        require_same_setup(self.game, pool[0])
        if not self.pooled:
            for place in np.unique(decisions.pool_index).tolist() if len(pool) > 1 else [0]:
                require_same_files(self.game, pool[place])
