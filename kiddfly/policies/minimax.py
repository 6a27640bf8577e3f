"""`minimax:N`, which is alpha-beta search on an entity network's values."""

from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

from kiddfly.core.game import Pool
from kiddfly.models.fit import require_same_setup
from kiddfly.policies.bot import MAX_DEPTH, Bot, require_duel
from kiddfly.policies.entity_network import EntityNetwork
from kiddfly.search import alphabeta, minimax

MAX_POSITIONS = 10_000_000


@dataclass(frozen=True, repr=False)
class Minimax(Bot):
    """Its `effort` is the number of positions to judge."""

    network: EntityNetwork = field(kw_only=True)

    has_values = True

    def digest(self) -> str:
        return f"minimax:{self.effort}:{self.network.digest()}"

    def fitted(self, pool: Pool) -> "Minimax":
        fitted = replace(self, network=self.network.fitted(pool))
        fitted._require_fit(pool)  # noqa: SLF001
        return fitted

    def _require_fit(self, pool: Pool) -> None:
        require_duel(self.name, pool, "guided:200")
        require_same_setup(self.network.game, pool[0])
        self.network.typical_return(pool)  # which refuses mixed rewards

    def _plug_in(self, pool: Pool, explains: bool) -> tuple[ModuleType, Any]:
        self._require_fit(pool)
        search = alphabeta.new_search(pool.rules, MAX_DEPTH, self.effort.bit_length() + 1)
        return minimax, minimax.Workspace(
            search, self.network.as_model.workspace(pool, searches=True), self.effort
        )
