"""`kiddfly train`"""

import inspect
import re
import shlex
import sys
from dataclasses import Field, fields
from functools import partial
from typing import Annotated, Any

from typer import Option

from kiddfly.cli import common, pools
from kiddfly.cli.common import Force, say
from kiddfly.core.loading import parse_options
from kiddfly.training.entry import started
from kiddfly.training.request import Request


def _parameter(flag: Field[Any]) -> inspect.Parameter:
    entry = re.search(rf"\n    {flag.name}: (.*(\n {{8}}.*)*)", inspect.getdoc(Request) or "")
    shown = {**flag.metadata["option"], "help": entry and " ".join(entry[1].split())}
    option = Option(shown.pop("flag"), **shown) if "flag" in shown else Option(**shown)
    typed = str | None if flag.type is Any else flag.type  # in Python it may be an object too
    kind, annotation = inspect.Parameter.KEYWORD_ONLY, Annotated[typed, option]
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
    """Train a built-in model or your own, with TD learning, PPO, AlphaZero or imitation.

    Run the same command again to resume from the checkpoint, or give a larger budget to extend it.
    """
    pool, given = pools.pool_from(game_id, options, pool_source), parse_options(game_id, options)
    command = shlex.join(["kiddfly", *sys.argv[1:]])
    request = Request(pool, given, command, assume_unchanged, force, **flags)
    with common.progress_bar("Training, %", 100) as show:
        started(request, partial(say, flush=True), lambda part: show(int(100 * part)))
