"""The guided search beside mctx's Gumbel search, on the same fixed trees with the same model."""

from functools import partial

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest

from kiddfly.core.game import StateBatch
from kiddfly.policies import Decisions, guided_search
from tests.thicket import ACTIONS, CHOICES, is_legal, mover_at, nodes_in, pay_at, stir, thicket

jax.config.update("jax_enable_x64", True)

ROOTS = np.arange(40)


def logits_at(nodes):
    """Of the six actions that can ever be legal, in steps that float32 holds exactly."""
    return stir(nodes[:, None], 500 + np.arange(len(CHOICES))) % 4096 / 1024


def value_at(nodes):
    return (stir(nodes, 600) % 4096 - 2048) / 1024


def ours(players, all_legal, simulations, **settings):
    def model(leaves):
        nodes, logits = nodes_in(leaves.observation), np.zeros((len(leaves), ACTIONS))
        logits[:, CHOICES] = logits_at(nodes)
        return logits, value_at(nodes)[:, None] * [1, -1][:players]

    # They are too deep for any search to reach an end, of which mctx knows nothing.
    pool = [
        thicket(players=players, zero_sum=1, all_legal=all_legal, depth=999, root=int(root))
        for root in ROOTS
    ]
    records = np.concatenate([game.states(1).records for game in pool])
    decisions = Decisions(StateBatch(pool, records, ROOTS.copy()), 0)
    return guided_search(decisions, model, simulations, noise=0, **settings)


def theirs(players, all_legal, simulations, considered, value_scale, least_spread):
    def masked_logits(nodes):
        return jnp.where(
            is_legal(nodes[:, None], np.arange(len(CHOICES)), all_legal), logits_at(nodes), -1e30
        )

    def step(params, key, place, nodes):
        children, mover = stir(nodes, jnp.array(CHOICES)[place]), mover_at(nodes, players)
        output = mctx.RecurrentFnOutput(
            reward=pay_at(children, mover, zero_sum=True),
            discount=jnp.where(mover_at(children, players) == mover, 1.0, -1.0),
            prior_logits=masked_logits(children),
            value=value_at(children),
        )
        return output, children

    nodes = jnp.array(ROOTS)
    return mctx.gumbel_muzero_policy(
        None,
        jax.random.key(0),
        mctx.RootFnOutput(
            prior_logits=masked_logits(nodes), value=value_at(nodes), embedding=nodes
        ),
        step,
        simulations,
        invalid_actions=masked_logits(nodes) == -1e30,
        qtransform=partial(
            mctx.qtransform_completed_by_mix_value, value_scale=value_scale, epsilon=least_spread
        ),
        max_num_considered_actions=considered,
        gumbel_scale=0.0,
    )


# mctx's scale of values takes in a guess for each illegal action too. So where there are any, the
# least spread is one that no node exceeds.
@pytest.mark.parametrize(
    ("players", "all_legal", "simulations", "considered", "value_scale", "least_spread"),
    [
        (1, 0, 50, 16, 4, 100),
        (2, 0, 7, 3, 4, 100),
        (2, 0, 128, 4, 1, 100),
        (2, 1, 64, 16, 0.1, 1e-8),  # mctx's defaults
    ],
)
def test_the_action_the_policy_and_the_value_are_mctxs(
    players, all_legal, simulations, considered, value_scale, least_spread
):
    settings = {"considered": considered, "value_scale": value_scale, "least_spread": least_spread}
    found = ours(players, all_legal, simulations, **settings)
    expected = theirs(players, all_legal, simulations, **settings)
    assert found.action.tolist() == np.take(CHOICES, expected.action).tolist()
    weights = np.asarray(expected.action_weights)
    assert found.action_weights[:, CHOICES] == pytest.approx(weights, abs=1e-6)
    values = np.asarray(expected.search_tree.summary().qvalues)[ROOTS, expected.action]
    assert found.value == pytest.approx(values, abs=1e-6)
