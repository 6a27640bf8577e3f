"""`kiddfly plot`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kiddfly.cli import common
from kiddfly.storage.figures import save_figure
from kiddfly.storage.provenance import shows_only
from kiddfly.training.curves import curves_of, figure_of
from kiddfly.training.logs import read_runs, subjects_of


def plot_command(
    folders: Annotated[
        list[Path], Argument(metavar="RUN...", help="The folders of runs, or folders of those.")
    ],
    out: Annotated[
        Path, Option(metavar="FILE", help="Save the plot here, as .png, .svg or .pdf.")
    ] = Path("curves.png"),
    x: Annotated[
        str, Option("--x", metavar="AXIS", help="Draw against decisions, cpu or clock.")
    ] = "decisions",
    metric: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Draw this column of the log. Repeat the flag for more.",
            show_default="the evaluations",
        ),
    ] = None,
    group: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=RUN,RUN",
            help="Draw these runs as the seeds of one method, whatever their settings. A RUN may "
            "be a pattern, as in 'tuned=runs/tuned-*'.",
        ),
    ] = None,
    markdown: common.AsMarkdown = False,
    force: common.Force = False,
) -> None:
    """Draw the learning curves of training runs, and list where they end.

    Runs that differ only in their seed are drawn as one method, with their mean and their range.
    """
    curves = curves_of(
        runs := read_runs(folders), x, metric, common.groups_from(group or [], "RUN")
    )
    figure, subjects = figure_of(curves, x), subjects_of(runs)
    with common.claimed(out, force, lambda file: shows_only(file, subjects)):
        save_figure(figure, out, subjects)
    page, rows = common.Page(markdown), []
    for curve in curves:
        last, names = curve.by_seed[:, -1], [page.name(curve.metric), page.name(curve.method)]
        figures = [f"{value:.3g}" for value in (last.mean(), last.min(), last.max())]
        rows.append([*names, str(len(last)), *figures])
    page.table(["Metric", "Method", "Seeds", "Final mean", "Lowest", "Highest"], rows)
    if not markdown:
        page.text(f"The plot is {out}")
