"""`kiddfly rollout`"""

from typing import Annotated, Any

import numpy as np
import typer

from kiddfly.cli import common
from kiddfly.cli.common import say
from kiddfly.playouts import RolloutResult, rollouts


def rollout_command(
    game_id: common.GameId,
    games: Annotated[int, typer.Option(help="How many games to play.")] = 1_000_000,
    options: common.GameOptions = None,
    seed: common.Seed = 0,
    threads: common.Threads = None,
    as_json: common.AsJson = False,
) -> None:
    """Play random games with the compiled engine, and report how they went."""
    game = common.game_from(game_id, options)
    threads = common.thread_count(threads)
    with common.progress_bar("Playing", games) as progress:
        result = rollouts(game, games, seed, threads, progress=progress)
    report = {"game": game.id, "options": game.internal.option_labels, "games": games}
    report |= {"seed": seed, "threads": threads, **_summary(result)}
    if as_json:
        common.print_json(report)
    else:
        say(f"{game}\n{games:,} random games, seed {seed}\n")
        common.print_table(None, _rows(report, game.return_spec.zero_sum))


def _summary(result: RolloutResult) -> dict[str, Any]:
    lengths = result.decisions
    return {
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
        "seconds": result.seconds,
        "decisions_per_second": int(lengths.sum()) / result.seconds,
    }


def _rows(report: dict[str, Any], zero_sum: bool) -> list[list[str]]:
    length = "mean {mean:.1f}, median {median:g}, from {min} to {max}"
    speed = "{decisions_per_second:,.0f} ({seconds:.2f} s, threads: {threads})"
    shares, endings = enumerate(report["win_share"]), report["endings"].items()
    games, returns = report["games"], [] if zero_sum else enumerate(report["mean_return"])
    return [
        *[[f"Player {seat} wins", f"{share:.2%}"] for seat, share in shares],
        *[[f"Player {seat}'s mean return", f"{mean:+.3f}"] for seat, mean in returns],
        *[[f"Ended by {ending}", f"{count / games:.2%} ({count:,})"] for ending, count in endings],
        ["Decisions a game", length.format(**report["decisions"])],
        ["Decisions a second", speed.format(**report)],
    ]
