"""`kiddfly rollout`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from kiddfly.arena.balance import RolloutResult
from kiddfly.arena.rollouts import dataset_lengths, rollouts
from kiddfly.cli import common, pools
from kiddfly.cli.common import Force, claimed, interval, say
from kiddfly.core.game import Pool
from kiddfly.core.loading import as_pool, parse_options
from kiddfly.core.records import in_brief, title_of
from kiddfly.errors import InputError
from kiddfly.policies import load_policy
from kiddfly.storage.files import replaceable, write_atomically
from kiddfly.support.statistics import as_data

_RANDOM_GAMES, _OTHER_GAMES = 1_000_000, 1000


def rollout_command(
    game_id: common.GameId,
    games: Annotated[
        int | None,
        typer.Option(
            help="Play this many games.",
            show_default="1,000,000 for random play without --dataset, otherwise 1,000",
        ),
    ] = None,
    options: common.GameOptions = None,
    pool_source: pools.PoolSource = None,
    policy: Annotated[str, typer.Option(help="Use this policy in every seat.")] = "random",
    position: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Start every game from this position.")
    ] = None,
    random_opening: Annotated[
        int | None,
        typer.Option(
            help="Play this many decisions of each game at random. With 0, none is random.",
            show_default="an opening for each game, if a policy plays a game with no chance",
        ),
    ] = None,
    versus: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="Play the same seeds again with this game option changed, and report the "
            "differences.",
        ),
    ] = None,
    final_states: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write each game's final position to this new file, one on each line.",
        ),
    ] = None,
    dataset: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the policy's decisions to this new .npz file, for offline learning.",
        ),
    ] = None,
    seed: common.Seed = 0,
    threads: common.Threads = None,
    as_json: common.AsJson = False,
    force: Force = False,
) -> None:
    """Play whole games with one policy in every seat, and report how balanced they are.

    The report has each seat's wins, the games' length and their endings, with 95% intervals.
    """
    changes = parse_options(game_id, versus)
    if pool_source is not None:
        varied, _ = pools.varied_option(game_id, options)
        _require_fit_for_pool(varied, changes, position, final_states)
    played = [pool := pools.pool_from(game_id, options, pool_source)]
    played += [as_pool(pool, **changes)] if versus else []
    _require_playable(played, policy, position)
    if final_states and dataset and replaceable(final_states) == replaceable(dataset):
        raise InputError("--final-states and --dataset each need a file of their own")
    if games is None:
        games = _RANDOM_GAMES if policy == "random" and dataset is None else _OTHER_GAMES
    threads, results = common.thread_count(threads), list[RolloutResult]()
    with (
        claimed(final_states, force),
        claimed(dataset, force),
        redirect_stdout(sys.stderr),
        common.progress_bar("Playing", games * len(played)) as show,
    ):
        for each in played:
            result = rollouts(
                each,
                games,
                seed,
                threads,
                policy=policy,
                position=position,
                random_opening=random_opening,
                final_states=final_states is not None and not results,
                dataset=False if dataset is None or results else dataset,
                progress=lambda done: show(games * len(results) + done),
            )
            results.append(result)
        written = _write(results[0], final_states, dataset)
    start: dict[str, Any] = {"position": position, "random_opening": random_opening or 0}
    start |= {"openings": results[0].openings}
    settings = {"games": games, "seed": seed, "threads": threads, "policy": policy}
    report, *others = map(_summary, played, results)
    report |= {**settings, **start, "files": written}
    if versus:
        report |= {"versus": others[0], "difference": as_data(results[1].difference(results[0]))}
    if as_json:
        common.print_json(report)
    else:
        _print(played, report)


def _require_fit_for_pool(
    varied: str, changes: dict[str, Any], position: str | None, file: Path | None
) -> None:
    if varied in changes:
        raise InputError(f"--pool gives each game its own {varied}, so --versus cannot change that")
    for flag, value in {"--position": position, "--final-states": file}.items():
        if value is not None:
            raise InputError(
                f"a position's text does not say which {varied} it is for, "
                f"so give {flag} or --pool, not both"
            )


def _require_playable(played: list[Pool], policy: str, position: str | None) -> None:
    """Before any game is played, so that no time is lost."""
    if played[0][0].num_players != played[-1][0].num_players:
        raise InputError("--versus compares seat with seat, so it cannot change the players")
    for pool in played:
        load_policy(policy, pool)
        if position is not None:
            pool[0].state_from_text(position)


def _write(
    result: RolloutResult, final_states: Path | None, dataset: Path | None
) -> list[dict[str, Any]]:
    """Write any final states. Return each file's name, with its numbers of rows and of games."""
    written = []
    if final_states is not None and (states := result.final_states) is not None:
        write_atomically(final_states, (f"{state}\n".encode() for state in states))
        written.append({"file": str(final_states), "rows": len(states), "games": len(states)})
    if dataset is not None:
        lengths = dataset_lengths(result)
        written.append({"file": str(dataset), "rows": int(lengths.sum()), "games": len(lengths)})
    return written


def _summary(pool: Pool, result: RolloutResult) -> dict[str, Any]:
    lengths = result.decisions
    return {
        **in_brief(pool),
        "distinct_games": result.distinct_games,
        "win_share": result.win_shares().tolist(),
        "mean_return": result.returns.mean(axis=0).tolist(),
        "decisions": {
            "total": int(lengths.sum()),
            "mean": float(lengths.mean()),
            "min": int(lengths.min()),
            "median": float(np.median(lengths)),
            "max": int(lengths.max()),
        },
        "endings": dict(result.ending_counts),
        "intervals": as_data(result.balance()),
        "correlations": as_data(result.win_rate_by_holding()),
        "seconds": result.seconds,
        "decisions_per_second": int(lengths.sum()) / result.seconds,
    }


def _figures(estimates: dict[str, Any], zero_sum: bool, sign: str = "") -> dict[str, list[str]]:
    """Each row's value and interval, by its label."""
    shares, returns = estimates["win_share"], [] if zero_sum else estimates["mean_return"]
    share, endings = f"{sign}.2%", estimates["endings"]
    texts = {
        **{f"Player {seat} wins": interval(each, share) for seat, each in enumerate(shares)},
        **{f"Player {seat}'s return": interval(each, "+.3f") for seat, each in enumerate(returns)},
        **{f"Ended by {name}": interval(each, share) for name, each in endings.items()},
        "Decisions a game": interval(estimates["decisions"], f"{sign}.1f"),
    }
    return {label: text.split(" ", 1) for label, text in texts.items()}


def _print_rows(rows: dict[str, list[str]]) -> None:
    common.print_table(None, [[label, *cells] for label, cells in rows.items()])


def _print(played: list[Pool], report: dict[str, Any]) -> None:
    kind = "random games" if report["policy"] == "random" else "games of {policy}"
    say(title_of(played[0]), *[f"From {report['position']}"] * bool(report["position"]))
    kind += ", from varied openings" * bool(report["openings"])
    kind += ", each after {random_opening} random decisions" * bool(report["random_opening"])
    say(f"{{games:,}} {kind}, seed {{seed}}. Intervals are 95%.\n".format(**report))
    zero_sum = all(game.return_spec.zero_sum for game in played[0])
    _print_one(report, report, zero_sum)
    if "versus" in report:
        say("", f"On the same seeds, {title_of(played[1])}", "")
        _print_one(report["versus"], report, zero_sum)
        say("", "The second less the first, game by game", "")
        _print_rows(_figures(report["difference"], zero_sum, "+"))
    if files := report["files"]:
        say("", *["Wrote {file}: {rows:,} rows from {games:,} games.".format(**f) for f in files])


def _print_one(summary: dict[str, Any], settings: dict[str, Any], zero_sum: bool) -> None:
    rows = _figures(summary["intervals"], zero_sum)
    for name, count in summary["endings"].items():
        rows[f"Ended by {name}"][0] += f" ({count:,})"
    length = "mean {mean:.1f}, median {median:g}, from {min} to {max}"
    rows["Decisions a game"][0] = length.format(**summary["decisions"])
    if (distinct := summary["distinct_games"]) is not None:
        remark = ", so all rests on these few lines" * (2 * distinct <= settings["games"])
        rows["Distinct games"] = [f"{distinct:,}{remark}"]
    speed = "{decisions_per_second:,.0f} ({seconds:.2f} s, threads: {threads})"
    rows["Decisions a second"] = [speed.format(**{**settings, **summary})]
    _print_rows(rows)
    if rates := summary["correlations"]:
        say("", "Win rate by what a player holds at the end. This is correlation, not cause.")
        common.print_table(None, [[name, interval(rate, ".1%")] for name, rate in rates.items()])
