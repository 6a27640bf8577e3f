"""The guided search beside mctx with Pgx, on Connect Four: `python -m benchmarks.guided_speed`.

Both run networks of the same shape with the same random weights, from positions four moves into
random games. A search that ends early, because it has a proof, is not counted at all.
"""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.measure import Work, load, machine, markdown, median_rates, short
from kiddfly.policies import Decisions, Features, Network, guided_search

SIMULATIONS, BATCH, CONSIDERED, MOVES_IN = 128, 256, 16, 4
INPUTS, ACTIONS = 84, 7
SHAPES = {"3 x 256": [256] * 3, "1 x 64": [64]}


def random_layers(hidden: list[int]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The last gives the logits and then the mover's value, which is kept small."""
    rng, layers = np.random.default_rng(0), []
    for inputs, outputs in pairwise([INPUTS, *hidden, ACTIONS + 1]):
        weight = rng.normal(0, (2 / inputs) ** 0.5, (outputs, inputs))
        layers.append((weight.astype("f4"), np.zeros(outputs, "f4")))
    layers[-1][0][-1] /= 4
    return layers


def ours(hidden: list[int], moves: np.ndarray) -> Work:
    game, (*trunk, (weight, bias)) = load("Connect Four"), random_layers(hidden)
    board = Features(
        game.observation_shape[0], np.arange(INPUTS), np.zeros(INPUTS), np.ones(INPUTS)
    )
    head = np.array([weight[-1], -weight[-1]]), np.zeros(2)
    network = Network(game, [*trunk, (weight[:-1], bias[:-1])], board, value_head=head)
    states = game.states(BATCH)
    for actions in moves:
        states.apply(actions)

    def search() -> int:
        found = guided_search(Decisions(states), network, SIMULATIONS, considered=CONSIDERED)
        return SIMULATIONS * int((~found.proved).sum())

    return search


def theirs(hidden: list[int], moves: np.ndarray) -> Work:
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx

    jax.config.update("jax_platforms", "cpu")
    env, key = pgx.make("connect_four"), jax.random.PRNGKey(0)

    def judge(layers: Any, state: Any) -> tuple[Any, Any]:
        signal = state.observation.reshape(BATCH, INPUTS).astype(jnp.float32)
        for depth, (weight, bias) in enumerate(layers):
            signal = (jax.nn.relu(signal) if depth else signal) @ weight.T + bias
        logits = jnp.where(state.legal_action_mask, signal[:, :-1], jnp.finfo(jnp.float32).min)
        return logits, jnp.where(state.terminated, 0.0, signal[:, -1])

    def step(layers: Any, key: Any, action: Any, state: Any) -> tuple[Any, Any]:
        after = jax.vmap(env.step)(state, action)
        logits, value = judge(layers, after)
        reward = after.rewards[jnp.arange(BATCH), state.current_player]
        discount = jnp.where(after.terminated, 0.0, -1.0)
        output = mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        )
        return output, after

    @jax.jit
    def policy(layers: Any, state: Any) -> tuple[Any, Any]:
        logits, value = judge(layers, state)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
        illegal = ~state.legal_action_mask
        found = mctx.gumbel_muzero_policy(
            layers, key, root, step, SIMULATIONS, illegal, max_num_considered_actions=CONSIDERED
        )
        return found.action, found.action_weights

    layers = jax.device_put(random_layers(hidden))
    states = jax.vmap(env.init)(jax.random.split(key, BATCH))
    for actions in moves:
        states = jax.vmap(env.step)(states, actions)

    def search() -> int:
        jax.block_until_ready(policy(layers, states))
        return SIMULATIONS * BATCH

    return search


def main(
    seconds: Annotated[float, typer.Option(help="The length of one sample.")] = 1.0,
    rounds: Annotated[int, typer.Option(help="Samples of each figure.")] = 5,
) -> None:
    moves, rows = np.random.default_rng(0).integers(ACTIONS, size=(MOVES_IN, BATCH)), []
    for name, hidden in SHAPES.items():
        works = {"ours": ours(hidden, moves), "theirs": theirs(hidden, moves)}
        own, other = median_rates(works, seconds, rounds).values()
        rows.append([name, short(other), short(own), f"{own / other:.1f}x"])
    print(machine("mctx", "pgx", "jax"), end="\n\n")
    print(markdown(["Hidden layers", "mctx with Pgx", "kiddfly", "Ratio"], rows))


if __name__ == "__main__":
    typer.run(main)
