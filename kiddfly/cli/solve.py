"""`kiddfly solve`"""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from kiddfly.cli import common
from kiddfly.cli.common import Force, Page, claimed
from kiddfly.exact import Solution, solve
from kiddfly.exact.solution import DEFAULT_MAX_POSITIONS, DEFAULT_TOLERANCE
from kiddfly.exact.tablebase import is_solution
from kiddfly.support.text import counted


def solve_command(
    game_id: common.GameId,
    options: common.GameOptions = None,
    position: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="Solve from this position, instead of from the start of the game."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Save the solution in this file. Other commands accept its path as a policy that "
            "plays perfectly."
        ),
    ] = None,
    max_positions: Annotated[
        int, typer.Option(help="Give up if the game has more positions than this.")
    ] = DEFAULT_MAX_POSITIONS,
    tolerance: Annotated[
        float,
        typer.Option(help="In a game with chance, allow at most this error in a position's value."),
    ] = DEFAULT_TOLERANCE,
    as_json: common.AsJson = False,
    force: Force = False,
) -> None:
    """Compute perfect play for a small game or an endgame, with one or two players."""
    game = common.game_from(game_id, options)
    start = game.new_initial_state() if position is None else game.state_from_text(position)
    with claimed(out, force, lambda file: is_solution(file, start)):
        began = time.perf_counter()
        with common.stages("Solving") as progress:
            solution = solve(
                start, max_positions=max_positions, tolerance=tolerance, progress=progress
            )
        report = _report(solution, time.perf_counter() - began)
        if out is not None:
            solution.save(out)
    if as_json:
        common.print_json(report)
    else:
        _print(solution, report, out)


def _report(solution: Solution, seconds: float) -> dict[str, Any]:
    start = solution.start
    values = {} if start.is_chance_node() else solution.action_values(start)
    actions = [
        {
            "action": start.action_to_string(action),
            "value": value,
            "turns_to_end": solution.turns_to_end(start.child(action)),
        }
        for action, value in values.items()
    ]
    return {
        "game": solution.game.id,
        "options": solution.game.option_labels,
        "position": start.to_text(),
        "positions": len(solution),
        "seconds": seconds,
        "tolerance": solution.tolerance,
        "respects_limit": solution.respects_limit,
        "returns": solution.returns(start),
        "turns_to_end": solution.turns_to_end(start),
        "longest_win": solution.longest_win,
        "actions": sorted(actions, key=_best_first),
    }


def _best_first(action: dict[str, Any]) -> tuple[float, float]:
    return -action["value"], action["value"] * (action["turns_to_end"] or 0)


def _print(solution: Solution, report: dict[str, Any], out: Path | None) -> None:
    page, longest, turns = Page(markdown=False), report["longest_win"], report["turns_to_end"]
    facts = ["Solved {positions:,} positions in {seconds:.1f} s.".format(**report)]
    if solution.tolerance:
        facts += [f"Values are within {solution.tolerance:g}."]
    elif longest:
        facts += [f"The longest forced win among them takes {counted(longest, 'turn')}."]
    page.text(repr(solution.game), *facts)
    returns = [
        f"{common.signed(value)} for player {n}" for n, value in enumerate(report["returns"])
    ]
    end = (
        "Nobody can force a win."
        if turns is None
        else f"The end comes in {counted(turns, 'turn')}."
    )
    page.text(report["position"], f"Perfect play gives {' and '.join(returns)}. {end}")
    mover = f"Value for player {solution.start.current_player()}"
    page.table(["Action", mover, "Turns left after it"], list(map(_cells, report["actions"])))
    if out is not None:
        page.text(f"Saved to {out}. As a policy, it plays perfectly from this position on.")


def _cells(action: dict[str, Any]) -> list[str]:
    turns = action["turns_to_end"]
    return [action["action"], common.signed(action["value"]), "-" if turns is None else str(turns)]
