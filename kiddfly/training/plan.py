"""What a request comes to: the recipe that a resumed run must keep, and the first agent."""

import hashlib
import json
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from kiddfly.core.game import Pool
from kiddfly.core.loading import paying_in
from kiddfly.core.records import title_of
from kiddfly.core.registry import rules_digest
from kiddfly.errors import InputError, blaming
from kiddfly.models.entity_file import is_entity_file
from kiddfly.models.features import FEATURE_ARRAYS
from kiddfly.models.fit import as_variant, limit_of, require_same_setup
from kiddfly.models.onnx_file import is_onnx
from kiddfly.policies import EntityNetwork, Features, Network
from kiddfly.policies.names import load_network, name_of
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.storage.provenance import require_unchanged
from kiddfly.support.user_code import UNKNOWN
from kiddfly.training.agent import Agent, are_close
from kiddfly.training.entity_agent import EntityAgent
from kiddfly.training.export import load_weights
from kiddfly.training.folder import Checkpoint, as_arrays
from kiddfly.training.lessons import Lessons
from kiddfly.training.mlp import DenseAgent, new_network
from kiddfly.training.own_model import digests_of, new_agent
from kiddfly.training.request import Request

_INPUTS = ("from", "against", "dataset", "model")
"""Each is known by its contents, so it may be moved."""


def recipe_of(
    request: Request, start: TrainedPolicy | None, lessons: Lessons | None
) -> dict[str, Any]:
    """All that must stay the same for a run to go on. `start` is None if it cannot be read."""
    options = json.dumps([game.plain_options for game in request.pool])
    model_digest, weights_digest = digests_of(request)
    is_new, opponent = not request.start and request.model is None, request.opponent
    width, depth = request.new_shape if is_new else (request.width, request.depth)
    return {
        "game": title_of(request.pool),
        "game_contents": f"sha256:{hashlib.sha256(options.encode()).hexdigest()}",
        "model": request.model_name,
        "algorithm": request.method,
        **asdict(request.settings),
        "from": request.start,
        "against": opponent and name_of(request.against),
        "dataset": request.dataset,
        "width": width,
        "depth": depth,
        "ignore": request.ignored_parts,
        "opening": request.opening_length,
        "symmetries": request.symmetries,
        "seed": request.seed,
        "rules": rules_digest(type(request.pool[0].definition)),
        "from_contents": request.start and (UNKNOWN if start is None else start.digest()),
        "against_contents": opponent and opponent.digest(),
        "dataset_contents": lessons and lessons.digest(),
        "model_contents": model_digest,
        "model_weights": weights_digest,
    }


def require_same(
    saved: dict[str, Any], wanted: dict[str, Any], request: Request, path: Path
) -> None:
    names = {
        "rules": f"the game {request.pool[0].id}",
        "model_weights": "the module's starting state",
    }
    names |= {f"{name}_contents": f"--{name} {wanted[name]}" for name in _INPUTS}
    for name in [name for name in saved if name not in names]:
        is_moved = saved.get(f"{name}_contents") and wanted.get(name) and name != "game"
        if saved[name] != wanted.get(name) and not is_moved:
            raise InputError(
                f"{path} has a run whose {name} is {saved[name]}, not {wanted.get(name)}; "
                "give the same settings to go on with it, or another --out"
            )
    then, now = ({names[key]: each.get(key) for key in names} for each in (saved, wanted))
    require_unchanged(path, then, now, request.assume_unchanged)


def starting_network(request: Request) -> TrainedPolicy | None:
    if request.start is None:
        return None
    path = request.start_file
    if is_entity_file(path) and request.method != "td":
        raise InputError(
            f"--from {request.start} is an entity network, which only td trains, with no --model, "
            "--dataset, --ignore or --symmetries"
        )
    if is_onnx(path) and request.model is None:
        raise InputError(
            f"{path} holds no code to train, so give the --model that it was made with"
        )
    if not is_onnx(path) and request.model is not None:
        raise InputError(
            f"--from {request.start} is not an ONNX file, and a weights file is for the "
            "built-in MLP. Give --model the network.onnx of an earlier run"
        )
    network = load_network(path, request.pool)
    if request.method == "td" and not isinstance(network, EntityNetwork):
        raise InputError(f"--from {request.start} is an MLP, so give --algorithm ppo or alphazero")
    return network


def usual_unit(pool: Pool, start: TrainedPolicy | None, lessons: Lessons | None) -> dict[str, Any]:
    """The rewards to train on, unless others are asked for. Values keep those that they count."""
    definition = pool[0].definition
    inherited = start.value_unit if start is not None else {}
    if lessons is not None:  # its rewards have been paid
        inherited = {**pool[0].options, **lessons.options}
    unit = {**definition.training_options, **inherited}
    return {name: value for name, value in unit.items() if name in definition.reward_options}


def first_agent(request: Request, given: TrainedPolicy | None, device: torch.device) -> Agent:
    pool = request.pool
    if request.method == "td":
        return _first_entity_agent(request, given, device)
    if given is None and request.model is None:
        return DenseAgent(new_network(pool, **request.shape), pool, device)
    if given is None:
        return new_agent(request, device)
    with blaming(request.start):
        if given.game.id != pool[0].id:
            given = given.fitted(Pool([pool[0], pool[0]]))  # a pool may be of any deck
        given.replace(game=pool)  # which refuses another game
    is_same_unit = paying_in(given.value_unit, pool) is pool
    if not is_same_unit:
        message = f"the values of {request.start} count other rewards, so they are learnt anew"
        warnings.warn(message, stacklevel=2)
    agent: Agent
    if isinstance(given, Network):
        given = given if is_same_unit else given.replace(value_head=None)  # it would only mislead
        agent = DenseAgent(_for_pool(given, pool), pool, device)
    else:
        agent = new_agent(request, device)
        with blaming(request.start):
            _load(agent, given, is_same_unit)
    if (limit := limit_of(given.game)) != limit_of(pool[0]) and not agent.hides_limit():
        message = f"{request.start} learnt under a limit of {limit}, and may start weaker here"
        warnings.warn(message, stacklevel=2)
    return agent


def _first_entity_agent(request: Request, given: Any, device: torch.device) -> Agent:
    if given is None:
        width, depth = request.new_shape
        return EntityAgent(request.pool, device, [width] * depth)
    with blaming(request.start):
        require_same_setup(as_variant(given.game, request.pool[0], False), request.pool[0])
    return EntityAgent.like(given, request.pool, device)


def saved_agent(request: Request, saved: Checkpoint, device: torch.device) -> Agent:
    if request.method == "td":
        *widths, _ = [len(each) for name, each in saved.weights.items() if name.endswith(".bias")]
        return _restored(EntityAgent(request.pool, device, widths), saved, request.folder)
    if saved.network is not None:
        return DenseAgent(saved.network.network(request.pool), request.pool, device)
    agent = _restored(new_agent(request, device), saved, request.folder)
    sample = as_arrays(saved.sample)
    outputs = agent.outputs(sample["observation"], sample["pool_index"])
    if not (request.assume_unchanged or are_close(outputs, sample["outputs"])):
        raise InputError(
            f"{request.folder} cannot be resumed: with its weights, the model gives other outputs "
            "than it did, so it depends on something outside its state_dict"
        )
    return agent


def _restored(agent: Agent, saved: Checkpoint, folder: str) -> Agent:
    try:
        agent.load_state_dict(saved.weights)
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip()
        raise InputError(f"{folder} has the weights of another model: {cause}") from None
    return agent


def _load(agent: Agent, given: Any, keeps_unit: bool) -> None:
    own_unit = agent.unit.clone()
    load_weights(agent, given.graph)
    if not (given.has_values and agent.agrees_with(given.replace(any_limit=True).as_model)):
        raise InputError(
            "the model does not give this file's outputs with its weights; give the --model that "
            "`kiddfly train` made it with"
        )
    if not keeps_unit:
        agent.unit.copy_(own_unit)


def _for_pool(given: Network, pool: Pool) -> Network:
    # Features that index another layout than the game's own cannot be joined to the pool's.
    if len(pool) > 1 and given.features.observation_size == pool[0].observation_shape[0]:
        given = _seeing(given, pool)
    kept: dict[str, Any] = {"activation": given.activation, "command": given.command}
    return Network(pool, given.layers, given.features, value_head=given.value_head, **kept)


def _seeing(network: Network, pool: Pool) -> Network:
    """The same function, with further inputs for what tells the pool's games apart.

    Their weights begin at 0. Any that it could have had in its own game were left out on purpose.
    """
    own, wide = network.features, Features.of(pool)
    is_new = ~np.isin(wide.entries, [*own.entries, *Features.of(network.game).entries])
    joined = [np.append(getattr(own, n), getattr(wide, n)[is_new]) for n in FEATURE_ARRAYS]
    (weight, bias), *rest = network.layers
    padding, head = [(0, 0), (0, int(is_new.sum()))], network.value_head
    head = (np.pad(head[0], padding), head[1]) if head and not rest else head
    first, features = (np.pad(weight, padding), bias), Features(own.observation_size, *joined)
    return network.replace(layers=[first, *rest], features=features, value_head=head)
