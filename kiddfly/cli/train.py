"""`kiddfly train`"""

import importlib.util
import inspect
import itertools
import re
import shlex
import sys
from contextlib import closing
from dataclasses import Field, fields
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kiddfly.cli import common, pools
from kiddfly.cli.common import Force, interval, say
from kiddfly.core.loading import parse_options
from kiddfly.core.records import title_of
from kiddfly.errors import DataFileError
from kiddfly.storage.files import sole_writer, user_path, writing_to
from kiddfly.support.checks import missing_extra
from kiddfly.support.statistics import as_data
from kiddfly.support.text import listed
from kiddfly.training.request import Request

if TYPE_CHECKING:
    from kiddfly.training.run import Run


def _parameter(flag: Field[Any]) -> inspect.Parameter:
    entry = re.search(rf"\n    {flag.name}: (.*(\n {{8}}.*)*)", inspect.getdoc(Request) or "")
    shown = {**flag.metadata["option"], "help": entry and " ".join(entry[1].split())}
    option = Option(shown.pop("flag"), **shown) if "flag" in shown else Option(**shown)
    kind, annotation = inspect.Parameter.KEYWORD_ONLY, Annotated[flag.type, option]
    return inspect.Parameter(flag.name, kind, default=flag.default, annotation=annotation)


def _with_flags_of_request(command: Any) -> Any:
    """Show Typer the flags that `Request` declares, after the game's and before the overrides."""
    *game, assume_unchanged, force, _ = inspect.signature(command).parameters.values()
    flags = [_parameter(each) for each in fields(Request) if each.metadata]
    command.__signature__ = inspect.Signature([*game, *flags, assume_unchanged, force])
    return command


@_with_flags_of_request
def train_command(
    game_id: common.GameId,
    options: common.GameOptions = None,
    pool_source: pools.PoolSource = None,
    *,
    assume_unchanged: common.AssumeUnchanged = False,
    force: Force = False,
    **flags: Any,
) -> None:
    """Train a network by self-play, with PPO or AlphaZero.

    Run the same command again to resume from the checkpoint, or give a larger budget to extend it.
    """
    if not all(map(importlib.util.find_spec, ["torch", "tensorboard", "scipy"])):
        raise missing_extra("train", "kiddfly train")
    pool, given = pools.pool_from(game_id, options, pool_source), parse_options(game_id, options)
    command = shlex.join(["kiddfly", *sys.argv[1:]])
    _carry_out(Request(pool, given, command, assume_unchanged, force, **flags))


def _carry_out(request: Request) -> None:
    from kiddfly.training.folder import Folder
    from kiddfly.training.run import Run
    from kiddfly.training.scores import gain_of_response

    folder = Folder(user_path(request.folder))
    Run(request, folder)  # so that a mistake leaves no folder behind
    with writing_to(request.folder):
        folder.path.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder.path), closing(folder):
        run = Run(request, folder)
        request = run.request  # whose games pay the rewards that the run learns from
        say(f"{title_of(request.pool)}: {request.algorithm} on the {run.agent.device.upper()}")
        if run.part_done() == 1:
            say(f"The run has spent its budget: {_so_far(run)}. A larger one extends it.")
        elif run.log:
            say(f"Going on from {_so_far(run)}.")
        _train(run)
    if folder.stale:
        files = listed(sorted(folder.stale))
        raise DataFileError(f"{files} could not be written; close it, and run the command again")
    say(f"The network is {folder.network}")
    if (opponent := request.opponent) is not None:
        with common.progress_bar("Measuring", None):
            gain = gain_of_response(run.network(), opponent, request.pool, request.opening_length)
        say(
            f"With it, a seat gains {interval(as_data(gain), '+.3f')} a game against "
            f"{request.against} (95% interval). That policy is at least so exploitable."
        )


def _so_far(run: "Run") -> str:
    return f"{run.total('decisions'):,} decisions in {run.total('seconds'):.0f} s"


def _in_words(column: str, value: float) -> str:
    if column.startswith("share/"):
        return f"{value:.0%} against {column.removeprefix('share/')}"
    return f"{value:.0%} won" if column == "win_rate" else f"mean score {value:.1f}"


def _train(run: "Run") -> None:
    with common.progress_bar("Training, %", 100) as show:
        for snapshot in run.train():
            show(int(100 * run.part_done()))
            if snapshot is not None:
                results = itertools.starmap(_in_words, snapshot.results.items())
                say(", ".join([f"{snapshot.file.name}: {_so_far(run)}", *results]))
                sys.stdout.flush()
