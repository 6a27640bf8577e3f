"""A user's model: making it, and finding its mistakes before any of the budget is spent."""

import copy
import inspect
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any

import torch
from torch import Tensor, nn

from kiddfly.errors import InputError, NotFiniteError
from kiddfly.support.importing import import_object, raised_at
from kiddfly.support.user_code import contents_digest
from kiddfly.training.agent import Agent, are_close
from kiddfly.training.request import Request

_LIBRARIES = [Path(torch.__file__).parent, Path(sysconfig.get_path("stdlib"))]


@contextmanager
def told_in_a_line(name: object, failure: str) -> Iterator[None]:
    """In Python, the whole traceback is still there as the cause."""
    try:
        yield
    except NotFiniteError:  # in training, which has then diverged
        raise
    except Exception as error:
        cause: BaseException = error
        while not isinstance(cause, InputError) and cause.__cause__:  # the exporter wraps errors
            cause = cause.__cause__
        kind = "" if isinstance(cause, InputError) else f"{type(cause).__name__}: "
        at = raised_at(cause, beyond=_LIBRARIES) if kind else None
        where = f" ({at.file}, line {at.line})" if at else ""
        first_line = str(cause).strip().partition("\n")[0]
        raise InputError(f"the model {name} {failure}: {kind}{first_line}{where}") from error


def source_of(request: Request) -> Any:
    """The class, function or module that `--model` names."""
    if not isinstance(found := request.model, str):
        return found
    with told_in_a_line(found, "cannot be imported"):
        return import_object(found)


def new_agent(request: Request, device: torch.device) -> Agent:
    source, name, keywords = source_of(request), request.model_name, request.shape
    with told_in_a_line(name, "cannot be made"):
        if isinstance(source, nn.Module):
            if keywords:
                raise InputError(f"it is made already, so leave out --{next(iter(keywords))}")
            model = _copy_of(source)  # a resumed run would write over its weights
        else:
            if "pool" in inspect.signature(source).parameters:
                keywords["pool"] = request.pool
            model = source(request.pool[0], **keywords)
        if not isinstance(model, nn.Module):
            raise InputError(f"it must be a torch.nn.Module, not {type(model).__name__}")
        agent = Agent(model, request.pool, device)
        if agent.reads_description and not request.pool.rules.description:
            raise InputError(f"it reads the description, and {request.pool[0].id} has none")
        if agent.reads_description and (request.dataset or request.symmetries):
            raise InputError("it reads the description, which --dataset and --symmetries lack")
    with told_in_a_line(name, "does not work"):
        with torch.no_grad():
            _checked_outputs(agent)  # which also gives lazy layers their weights
        with agent.on_trial():
            _require_fit_to_play(agent)
            _require_fit_to_learn(agent, autocasts=request.precision == "bfloat16")
    with told_in_a_line(name, "cannot be exported to ONNX"), agent.on_trial():
        agent.checked(agent.network())
    return agent


def _copy_of(model: nn.Module) -> nn.Module:
    """A game's read-only mappings cannot be copied, nor can tensors that a forward pass left."""
    held = [value for part in model.modules() for value in vars(part).values()]
    shared = [
        each
        for each in held
        if isinstance(each, MappingProxyType) or getattr(each, "grad_fn", None)
    ]
    return copy.deepcopy(model, {id(each): each for each in shared})


def digests_of(request: Request) -> tuple[str | None, str | None]:
    """That of the model's code and settings, and if it is made already, one with its weights."""
    if not isinstance(source := source_of(request), nn.Module):
        return source and contents_digest(source), None
    plain = [
        (
            type(part),
            {
                name: value
                for name, value in vars(part).items()
                if name[0] != "_" and name != "training" and not torch.is_tensor(value)
            },
        )
        for part in source.modules()
    ]
    return contents_digest(plain), contents_digest(dict(source.state_dict()))


def _checked_outputs(agent: Agent, count: int | None = None) -> tuple[Tensor, Tensor]:
    """The logits of the legal actions, with 0 for the others, and the values."""
    sample, game = {name: rows[:count] for name, rows in agent.sample.items()}, agent.pool[0]
    answer = agent.ask_model(*agent.inputs(sample["observation"], sample["pool_index"]))
    if not (isinstance(answer, tuple | list) and [*map(torch.is_tensor, answer)] == [True] * 2):
        raise InputError("forward must return two tensors: logits and values")
    is_legal = agent.tensor(sample["action_mask"] != 0)
    wanted = [
        ("logits", "actions", game.num_distinct_actions()),
        ("values", "players", game.num_players),
    ]
    for (name, meaning, width), output in zip(wanted, answer, strict=True):
        if output.shape != (len(is_legal), width):
            raise InputError(
                f"its {name} must have the shape [n, {meaning}], here {[len(is_legal), width]}, "
                f"not {list(output.shape)}"
            )
        if (output.isnan() | output.isposinf()).any():
            raise InputError(f"its {name} hold NaN or an infinity")
    logits, values = answer[0].where(is_legal, 0), answer[1]
    if logits.isinf().any() or values.isinf().any():
        raise InputError("only the logit of an illegal action may be minus infinity")
    return logits, values


@torch.no_grad()
def _require_fit_to_play(agent: Agent) -> None:
    first, again, alone = (
        torch.cat(_checked_outputs(agent, count), 1).float().numpy(force=True)
        for count in (None, None, 1)
    )
    if not are_close(again, first):
        raise InputError("it is random in eval mode; give F.dropout training=self.training")
    if not are_close(alone, first[:1]):
        raise InputError("its outputs for a position depend on the other rows of the batch")


def _weights_behind(loss: Tensor) -> Iterator[Tensor]:
    waiting, seen = [loss.grad_fn], set()
    while waiting:
        if (step := waiting.pop()) is not None and step not in seen:
            seen.add(step)
            waiting += [earlier for earlier, _ in step.next_functions]
            if hasattr(step, "variable"):
                yield step.variable


def _require_fit_to_learn(agent: Agent, autocasts: bool) -> None:
    state, outputs = copy.deepcopy(agent.state_dict()), agent.sample_outputs()
    with torch.autocast(agent.device.type, torch.bfloat16, autocasts):
        logits, values = _checked_outputs(agent.train())
    if not logits.requires_grad:
        raise InputError("its logits depend on no parameter that can be trained")
    loss = logits.square().mean() + (values - 1).square().mean()
    if not {*map(id, _weights_behind(loss))} <= {*map(id, agent.parameters())}:
        raise InputError("it has weights that are not among its parameters; use an nn.ModuleList")
    loss.backward()  # type: ignore[no-untyped-call]
    for name, weight in agent.model.named_parameters():
        if weight.grad is not None and not weight.grad.isfinite().all():
            raise InputError(f"the gradient of {name} holds NaN or an infinity")
    agent.eval().zero_grad()
    agent.load_state_dict(state)
    if not are_close(agent.sample_outputs(), outputs):
        raise InputError("it changes as it learns, outside its state_dict; use register_buffer")
