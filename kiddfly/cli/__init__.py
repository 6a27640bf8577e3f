"""The `kiddfly` command."""

import sys

import typer

from kiddfly.cli import check, listing, rollout
from kiddfly.errors import InputError

app = typer.Typer(
    help="Compiled reinforcement-learning environments for board games.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("list")(listing.list_command)
app.command("rollout")(rollout.rollout_command)
app.command("check")(check.check_command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A name in Japanese must not crash a terminal or a pipe that cannot show it.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except (InputError, MemoryError) as error:
        print(f"kiddfly: {error}", file=sys.stderr)
        sys.exit(2)
