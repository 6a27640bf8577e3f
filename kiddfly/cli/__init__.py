"""The `kiddfly` command."""

import sys
import warnings
from typing import Annotated

import typer

from kiddfly.cli import arena, fuzz, games, grade, play, plot, replay, rollout, solve, train
from kiddfly.cli.common import say
from kiddfly.cli.interrupt import ending_soon_after_ctrl_c
from kiddfly.errors import InputError
from kiddfly.support.parallel import LOCAL, RAY_ADDRESS
from kiddfly.support.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("arena")(arena.arena_command)
app.command("compare")(arena.compare_command)
app.command("solve")(solve.solve_command)
app.command("grade")(grade.grade_command)
app.command("train")(train.train_command)
app.command("plot")(plot.plot_command)
app.command("list")(games.list_command)
app.command("rollout")(rollout.rollout_command)
app.command("check")(games.check_command)
app.command("fuzz")(fuzz.fuzz_command)
app.command("play")(play.play_command)
app.command("replay")(replay.replay_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(__version__)
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Compiled reinforcement-learning environments for board games."""


def _with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare `--ray` is given one here."""
    completed = []
    for argument, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        completed.append(argument)
        if argument == "--ray" and not RAY_ADDRESS.fullmatch(following):
            completed.append(LOCAL)
    return completed


def main() -> None:
    # A name in Japanese must not crash a terminal that cannot show it, nor a stray byte a prompt.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: say(f"kiddfly: {message}", file=sys.stderr)
    try:
        with ending_soon_after_ctrl_c():
            app(_with_ray_address(sys.argv[1:]), prog_name="kiddfly")
    except InputError as error:
        say(f"kiddfly: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError as error:
        say(f"kiddfly: there is not enough memory for this. {error}".strip(), file=sys.stderr)
        sys.exit(2)
