"""How well a network does: against the ladder's bots, and as a best response."""

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena import arena
from kiddfly.core.episodes import first_episodes
from kiddfly.core.game import Pool
from kiddfly.engine.streams import OPENING_DRAW
from kiddfly.policies import Policy
from kiddfly.policies.interface import BasePolicy
from kiddfly.policies.names import name_of
from kiddfly.policies.referee import WholeGames
from kiddfly.support.statistics import Estimate, of_mean

LADDER = ("random", "greedy", "mcts:100")

_BEST_RESPONSE_GAMES = 2000
_SEED = 2**40 + 1  # so that these games are not among those of any usual seed


def evaluated(network: BasePolicy, pool: Pool, games: int, threads: int) -> dict[str, float]:
    """The log's columns: its share against each bot, or in a one-player game its own results."""
    if not games:
        return {}
    if pool[0].num_players == 1:
        alone = arena(pool, {"network": network}, games, _SEED, threads)
        wins, score = alone.win_rate("network"), alone.mean_score("network")
        return {"win_rate": wins.value, "score": score.value}
    policies: dict[str, str | Policy] = {"network": network, **{bot: bot for bot in LADDER}}
    result = arena(pool, policies, games, _SEED, threads, gauntlet="network")
    return {f"share/{bot}": result.pairing("network", bot).share.value for bot in LADDER}


def _returns_of_one_seat(
    policy: BasePolicy, others: BasePolicy, pool: Pool, opening: int, count: int
) -> NDArray[np.float64]:
    """The seats take turns to be the policy's."""
    episodes = first_episodes(pool, _SEED, np.arange(count))
    seats = episodes.everyone % pool[0].num_players
    seating = (seats[:, None] == np.arange(pool[0].num_players)).astype(np.int64)
    lengths = episodes.draws(episodes.everyone, OPENING_DRAW, 1 + opening)
    titles = [f"the policy {name_of(each)}" for each in (others, policy)]
    WholeGames(episodes, [others, policy], titles, seating, lengths).play()
    returns: NDArray[np.float64] = episodes.games.paid[episodes.everyone, seats]
    return returns


def gain_of_response(network: BasePolicy, policy: BasePolicy, pool: Pool, opening: int) -> Estimate:
    """How much more one seat gets with the network than with the policy that all the others play.

    It is a lower bound on the policy's exploitability, as a better response may exist.
    """
    count = _BEST_RESPONSE_GAMES + -_BEST_RESPONSE_GAMES % pool[0].num_players
    returns = _returns_of_one_seat(network, policy, pool, opening, count)
    if all(game.return_spec.zero_sum for game in pool):  # the policy's own seats average 0
        return of_mean(returns)
    return of_mean(returns - _returns_of_one_seat(policy, policy, pool, opening, count))
