"""`kiddfly grade`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from kiddfly.cli import common
from kiddfly.cli.common import Force, Page, claimed
from kiddfly.exact import Blunder, GradeReport, grade
from kiddfly.exact.grading import DEFAULT_BLUNDERS, DEFAULT_POSITIONS
from kiddfly.exact.report import subjects_of
from kiddfly.policies.names import by_name
from kiddfly.storage.figures import require_drawable
from kiddfly.storage.provenance import shows_only
from kiddfly.support.tables import Row
from kiddfly.support.text import counted

_MEASURES = ["Kept the best value", "Gave away"]


def grade_command(
    game_id: common.GameId,
    policies: common.Policies,
    options: common.GameOptions = None,
    solution: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Take the positions from this file, which kiddfly solve saved.",
            show_default="the game's test suite, or a new solution if it has none",
        ),
    ] = None,
    positions: Annotated[
        int, typer.Option(help="Test each policy on at most this many positions.")
    ] = DEFAULT_POSITIONS,
    blunders: Annotated[
        int, typer.Option(help="List this many of each policy's worst mistakes.")
    ] = DEFAULT_BLUNDERS,
    plot: Annotated[Path | None, typer.Option(help="Plot the grades to this image file.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same grades.")] = 0,
    threads: common.Threads = None,
    as_json: common.AsJson = False,
    markdown: common.AsMarkdown = False,
    force: Force = False,
) -> None:
    """Measure how often each policy plays an optimal action, in solved positions."""
    game = common.game_from(game_id, options)
    common.require_one_form(as_json, markdown)
    if plot is not None:
        require_drawable(plot)
    with claimed(
        plot, force, lambda file: shows_only(file, subjects_of(game, seed, by_name(policies)))
    ):
        # Whatever a policy prints must not end up in the JSON.
        with redirect_stdout(sys.stderr), common.stages("Grading") as progress:
            report = grade(
                game,
                policies,
                solution=solution,
                positions=positions,
                seed=seed,
                threads=common.thread_count(threads),
                blunders=blunders,
                progress=progress,
            )
        if as_json:
            common.print_json(report.summary())
        else:
            _print(report, Page(markdown, report.grades))
        if plot is not None:
            report.plot(plot)


def _cells(row: Row) -> list[str]:
    kept = f"{row['kept']:.1%} [{100 * row['kept_low']:.1f}, {100 * row['kept_high']:.1f}]"
    return [kept, "{regret:.3f} [{regret_low:.3f}, {regret_high:.3f}]".format(**row)]


def _print(report: GradeReport, page: Page) -> None:
    page.text(
        page.name(report.game),
        f"{report.positions:,} positions in which the choice matters, from {report.source}.",
        f"Seed {report.seed}. Intervals are 95%.",
    )
    overall = [[page.name(r["policy"]), *_cells(r)] for r in report.rows() if r["by"] == "all"]
    page.table(["Policy", *_MEASURES], overall)
    for by, heading in {"value": "Position", "turns": "Turns to the end"}.items():
        rows = []
        for name, found in report.grades.items():
            groups = [row for row in found.rows() if row["by"] == by]
            for place, row in enumerate(groups if len(groups) > 1 else []):
                label = "" if place else page.name(name)
                rows.append([label, row["group"], f"{row['positions']:,}", *_cells(row)])
        page.table(["Policy", heading, "Count", *_MEASURES], rows)
    for name, found in report.grades.items():
        if lines := [line for blunder in found.blunders for line in _told(blunder, page)]:
            page.text(f"The worst blunders of {page.name(name)}:", *lines)


def _told(blunder: Blunder, page: Page) -> list[str]:
    """The position has a line to itself, so that it can be copied."""
    best = " or ".join(map(page.name, blunder.best))
    when = "" if blunder.turns_to_end is None else f" in {counted(blunder.turns_to_end, 'turn')}"
    worth, due = map(common.signed, [blunder.value - blunder.regret, blunder.value])
    return [
        f"- {page.name(blunder.position)}",
        f"  It played {page.name(blunder.played)} for {worth}, where {best} gives {due}{when}.",
    ]
