"""`kiddfly train`"""

import importlib.util
import itertools
import shlex
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from typer import Option

from kiddfly.cli import common, pools
from kiddfly.cli.common import interval, say
from kiddfly.cli.outputs import Force
from kiddfly.core.loading import parse_options
from kiddfly.core.pool_data import title_of
from kiddfly.errors import DataFileError
from kiddfly.storage.reading import user_path
from kiddfly.storage.writing import sole_writer, writing_to
from kiddfly.support.checks import missing_extra, one_of, real_number, whole_number
from kiddfly.support.parallel import MAX_THREADS
from kiddfly.support.statistics import as_data
from kiddfly.support.text import listed
from kiddfly.training.settings import ALGORITHMS, Request

if TYPE_CHECKING:
    from kiddfly.training.run import Run

_MAX_WIDTH, _MAX_DEPTH, _MAX_OPENING = 4096, 16, 1000


def train_command(
    game_id: common.GameId,
    algorithm: Annotated[str, Option(help="Train with ppo or with alphazero.")] = "ppo",
    minutes: Annotated[
        float | None,
        Option(
            help="Stop after this many minutes of training in total, including those before a "
            "resume.",
            show_default="5",
        ),
    ] = None,
    decisions: Annotated[
        int | None,
        Option(
            help="Stop after this many decisions in total. With --minutes too, the first limit "
            "that is reached ends the run."
        ),
    ] = None,
    options: common.GameOptions = None,
    pool_source: pools.PoolSource = None,
    out: Annotated[
        str | None,
        Option(
            metavar="FOLDER",
            help="Keep the run's networks, logs and checkpoint in this folder.",
            show_default="runs/GAME_2p_ALGORITHM",
        ),
    ] = None,
    start: Annotated[
        str | None,
        Option(
            "--from",
            metavar="FILE",
            help="Start from the network in this weights file, or give baseline for the network "
            "that ships.",
        ),
    ] = None,
    against: Annotated[
        str | None,
        Option(
            metavar="POLICY",
            help="Train a best response to this fixed policy, instead of by self-play.",
        ),
    ] = None,
    width: Annotated[
        int | None, Option(help="Give each hidden layer this many units.", show_default="256")
    ] = None,
    depth: Annotated[
        int | None, Option(help="Use this many hidden layers.", show_default="3")
    ] = None,
    ignore: Annotated[
        str,
        Option(
            metavar="PARTS",
            help="Hide these parts of the observation from the network. Separate their names with "
            "commas.",
        ),
    ] = "",
    changes: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="Change one of the algorithm's hyperparameters, as in steps=64. Repeat the flag "
            "for more.",
        ),
    ] = None,
    opening: Annotated[
        int | None,
        Option(
            help="Begin each training game with up to this many random decisions.",
            show_default="8 in a game without chance, otherwise 0",
        ),
    ] = None,
    symmetries: Annotated[
        bool,
        Option(help="Augment the data by applying a random symmetry of the game to each position."),
    ] = False,
    temperature: Annotated[
        float | None,
        Option(
            help="Save the networks with this sampling temperature. With 0 they play their best "
            "action.",
            show_default="0.25",
        ),
    ] = None,
    snapshots: Annotated[
        int, Option(help="Save this many snapshots of the network, evenly spaced over the run.")
    ] = 5,
    games: Annotated[
        int,
        Option(
            help="Evaluate each snapshot with this many games against each of random, greedy and "
            "mcts:100, or alone in a one-player game. 0 skips the evaluation."
        ),
    ] = 100,
    seed: Annotated[int, Option(help="Use this seed for the initial weights and the games.")] = 0,
    threads: Annotated[
        int | None, Option(help="Use this many CPU threads.", show_default="all cores")
    ] = None,
    assume_unchanged: common.AssumeUnchanged = False,
    force: Force = False,
) -> None:
    """Train a network by self-play, with PPO or AlphaZero.

    Run the same command again to resume from the checkpoint, or give a larger budget to extend it.
    """
    if not all(map(importlib.util.find_spec, ["torch", "tensorboard", "scipy"])):
        raise missing_extra("train", "kiddfly train")
    algorithm = one_of("--algorithm", algorithm, ALGORITHMS)
    pool = pools.pool_from(game_id, options, pool_source)
    method = algorithm if against is None else "response"
    request = Request(
        pool=pool,
        given_options=list(parse_options(game_id, options)),
        algorithm=algorithm,
        changes=changes or [],
        minutes=None if minutes is None else real_number("--minutes", minutes, 0.001, 10**7),
        decisions=_if_given("--decisions", decisions, 1, 10**15),
        out=out or f"runs/{pool[0].id}_{pool[0].num_players}p_{method}",
        start=start,
        against=against,
        width=_if_given("--width", width, 1, _MAX_WIDTH),
        depth=_if_given("--depth", depth, 1, _MAX_DEPTH),
        ignore=ignore.replace(",", " ").split(),
        opening=_if_given("--opening", opening, 0, _MAX_OPENING),
        symmetries=symmetries,
        temperature=temperature and real_number("--temperature", temperature, 0, 1000),
        snapshots=whole_number("--snapshots", snapshots, 1, 9999),
        games=whole_number("--games", games, 0, 10**6),
        seed=whole_number("--seed", seed, 0, 2**63 - 1),
        threads=whole_number("--threads", common.thread_count(threads), 1, MAX_THREADS),
        assume_unchanged=assume_unchanged,
        force=force,
        command=shlex.join(["kiddfly", *sys.argv[1:]]),
    )
    _carry_out(request)


def _if_given(name: str, value: int | None, low: int, high: int) -> int | None:
    return None if value is None else whole_number(name, value, low, high)


def _carry_out(request: Request) -> None:
    from kiddfly.training.folder import Folder
    from kiddfly.training.run import Run
    from kiddfly.training.scores import gain_of_response

    folder = Folder(user_path(request.out))
    Run(request, folder)  # so that a mistake leaves no folder behind
    with writing_to(request.out):
        folder.path.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder.path), closing(folder):
        run = Run(request, folder)
        say(f"{title_of(run.pool)}: {request.algorithm} on the {run.device.upper()}")
        if run.part_done() == 1:
            say(f"The run has spent its budget: {_so_far(run)}. A larger one extends it.")
        elif run.log:
            say(f"Going on from {_so_far(run)}.")
        _train(run)
    if folder.stale:
        files = listed(sorted(folder.stale))
        raise DataFileError(f"{files} could not be written; close it, and run the command again")
    say(f"The network is {folder.network}")
    if (opponent := run.practice.opponent) is not None:
        with common.progress_bar("Measuring", None):
            gain = gain_of_response(run.network(), opponent, run.pool, run.practice.opening)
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
