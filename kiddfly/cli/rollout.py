"""`kiddfly rollout`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from kiddfly.balance import Balance, RolloutResult
from kiddfly.cli import common
from kiddfly.cli.common import interval, say
from kiddfly.errors import InputError
from kiddfly.files.reading import user_path
from kiddfly.files.writing import write_atomically
from kiddfly.game import Game, as_game, parse_options
from kiddfly.playouts import rollouts
from kiddfly.policies import load_policy
from kiddfly.support.estimates import as_data

_RANDOM_GAMES, _OTHER_GAMES = 1_000_000, 1000


def rollout_command(
    game_id: common.GameId,
    games: Annotated[
        int | None,
        typer.Option(help="How many games to play.", show_default="1,000,000 if random, or 1,000"),
    ] = None,
    options: common.GameOptions = None,
    policy: Annotated[str, typer.Option(help="The policy in every seat.")] = "random",
    position: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Start every game from this position.")
    ] = None,
    versus: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Play the same seeds with this option changed."),
    ] = None,
    final_states: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the last positions to a new file.")
    ] = None,
    seed: common.Seed = 0,
    threads: common.Threads = None,
    as_json: common.AsJson = False,
) -> None:
    """Play whole games, at random or by a policy, and report their balance with 95% intervals."""
    played = [game := common.game_from(game_id, options)]
    played += [as_game(game, **parse_options(game_id, versus))] if versus else []
    _require_playable(played, policy, position, final_states)
    if games is None:
        games = _RANDOM_GAMES if policy == "random" else _OTHER_GAMES
    threads, results = common.thread_count(threads), list[RolloutResult]()
    with redirect_stdout(sys.stderr), common.progress_bar("Playing", games * len(played)) as show:
        for each in played:
            result = rollouts(
                each,
                games,
                seed,
                threads,
                policy=policy,
                position=position,
                final_states=final_states is not None and not results,
                progress=lambda done: show(games * len(results) + done),
            )
            results.append(result)
    settings = {"games": games, "seed": seed, "threads": threads, "policy": policy}
    report, *others = map(_summary, played, results)
    report |= {**settings, "position": position}
    if versus:
        report |= {"versus": others[0], "difference": _plain(results[1].difference(results[0]))}
    if final_states is not None:
        lines = (f"{state}\n".encode() for state in results[0].final_states or ())
        write_atomically(final_states, lines)
    if as_json:
        common.print_json(report)
    else:
        _print(played, report)


def _require_playable(
    games: list[Game], policy: str, position: str | None, file: Path | None
) -> None:
    """Before any game is played, so that no time is lost."""
    if games[0].num_players != games[-1].num_players:
        raise InputError("--versus compares seat with seat, so it cannot change the players")
    for game in games:
        load_policy(policy, game)
        if position is not None:
            game.state_from_text(position)
    if file is not None and user_path(file).exists():
        raise InputError(f"{file} already exists; choose another name")


def _plain(balance: Balance) -> dict[str, Any]:
    return {
        "win_share": list(map(as_data, balance.win_share)),
        "mean_return": list(map(as_data, balance.mean_return)),
        "decisions": as_data(balance.decisions),
        "endings": {name: as_data(share) for name, share in balance.endings.items()},
    }


def _summary(game: Game, result: RolloutResult) -> dict[str, Any]:
    lengths = result.decisions
    return {
        "game": game.id,
        "options": game.internal.option_labels,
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
        "intervals": _plain(result.balance()),
        "correlations": {name: as_data(r) for name, r in result.win_rate_by_holding().items()},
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


def _print(games: list[Game], report: dict[str, Any]) -> None:
    kind = "random games" if report["policy"] == "random" else "games of {policy}"
    say(games[0], *[f"From {report['position']}"] * bool(report["position"]))
    say(f"{{games:,}} {kind}, seed {{seed}}. Intervals are 95%.\n".format(**report))
    zero_sum = games[0].return_spec.zero_sum
    _print_one(report, report, zero_sum)
    if "versus" in report:
        say("", f"On the same seeds, {games[1]}", "")
        _print_one(report["versus"], report, zero_sum)
        say("", "The second less the first, game by game", "")
        _print_rows(_figures(report["difference"], zero_sum, "+"))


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
