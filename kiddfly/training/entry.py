"""`train`, and what it shares with the command. Torch is imported only once a run begins."""

import importlib.util
import os
from collections.abc import Callable
from dataclasses import fields, replace
from numbers import Real
from typing import Any

from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.core.records import title_of
from kiddfly.errors import KeywordError
from kiddfly.models.onnx_file import libraries
from kiddfly.policies.names import name_of
from kiddfly.storage.files import checked_path
from kiddfly.support.checks import missing_extra
from kiddfly.support.sharing import file_label
from kiddfly.support.text import listed, printable
from kiddfly.training.request import Request
from kiddfly.training.result import TrainingRun
from kiddfly.training.settings import SETTINGS

_FLAGS = [each.name for each in fields(Request) if each.metadata and each.name != "changes"]
_FLAGS += ["assume_unchanged", "force"]
_PATHS = {"out", "start", "dataset"}
_PRIVATE = ("out", "ray")


def started(
    request: Request, say: Callable[[str], object], show: Callable[[float], object]
) -> TrainingRun:
    needed = ["torch", "tensorboard", "scipy"] + ([] if request.model is None else ["onnxscript"])
    if not all(map(importlib.util.find_spec, needed)):
        raise missing_extra("train", "kiddfly train")
    if request.model is not None:
        libraries()  # before the model's module can import onnxruntime
    from kiddfly.training.report import carry_out

    return carry_out(request, say, show)


def train(
    game: GameOrPool, model: Any = None, *, verbose: bool = True, **settings: Any
) -> TrainingRun:
    """Train a model as `kiddfly train` does, or resume its run. It needs the extra "train".

    The guide is docs/own_model.md.

    Args:
        game: A Game, a game's id, or a pool. A Game keeps its rewards. For an id they are chosen
            as the command chooses them.
        model: A subclass of `torch.nn.Module` or a function, which is called with the game. It can
            also be a module that is made already, which is copied, or a name like "mine:Net". By
            default it is the entity model, or the MLP for an algorithm other than td.
        verbose: Whether to print what the command prints.
        settings: Any of the command's flags, such as `algorithm="alphazero"`, `cpu_minutes=5` or
            `out="runs/mine"`, with `start` for `--from`. `against` may be any policy. The
            algorithm's hyperparameters and the game's options are keywords too. For `--pool`, give
            a pool as `game`.
    """
    settings = {name: value for name, value in settings.items() if value is not None}
    flags = {name: value for name, value in settings.items() if name in _FLAGS}
    flags |= {name: os.fspath(checked_path(flags[name])) for name in _PATHS & flags.keys()}
    if "device" in flags:
        settings["device"] = flags["device"] = str(flags["device"])
    if isinstance(flags.get("ignore"), list | tuple):
        flags["ignore"] = listed(flags["ignore"])
    known = {each.name for kind in SETTINGS.values() for each in fields(kind)}
    changes = [f"{name}={value}" for name, value in settings.items() if name in known]
    options = {name: value for name, value in settings.items() if name not in {*_FLAGS, *known}}
    valid = (pool := as_pool(game))[0].definition.valid_options
    if unknown := [name for name in options if name not in valid]:
        raise KeywordError(
            f"train takes no keyword {unknown[0]!r}; it takes {listed(_FLAGS)}, the algorithm's "
            f"hyperparameters and the options {listed(valid)}"
        )
    given = options if isinstance(game, str) else valid
    request = Request(as_pool(pool, **options), given, model=model, changes=changes, **flags)
    request = replace(
        request, command=_as_call(request, {n: v for n, v in settings.items() if n not in options})
    )
    return started(request, _print if verbose else _ignore, _ignore)


def _print(line: str) -> None:
    print(printable(line), flush=True)  # noqa: T201


def _ignore(_: object) -> None:
    pass


def _as_call(request: Request, settings: dict[str, Any]) -> str:
    """It stands for the command in the network's file, so it names no folder and no address."""
    words = [title_of(request.pool)] + (
        [f"model={request.model_name}"] if request.model_name else []
    )
    for name, value in settings.items():
        if name not in _PRIVATE:
            is_plain = isinstance(value, Real | list | tuple)
            words.append(f"{name}={value if is_plain else file_label(name_of(value))}")
    return f"kiddfly.training.train({listed(words)})"
