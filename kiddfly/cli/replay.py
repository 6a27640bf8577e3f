"""`kiddfly replay`"""

from pathlib import Path
from typing import Annotated

import typer

from kiddfly.records import GameRecord
from kiddfly.state import State


def replay_command(
    file: Annotated[Path, typer.Argument(help="A game record.")],
    boards: Annotated[bool, typer.Option("--boards", help="Show every position.")] = False,
) -> None:
    """Print a game record move by move, and then its last position."""
    record = GameRecord.load(file)
    print(record.game)
    states = record.states()
    state = next(states)
    for number, (step, after) in enumerate(zip(record.steps, states, strict=True), 1):
        # With a failure, the position before the last step is the one to study.
        if (
            boards
            or (number == 1 and record.start)
            or (number == len(record.steps) and not record.end)
        ):
            _show(state)
        print(f"{number:4}. {step}")
        state = after
    _show(state)
    if state.is_terminal():
        print(f"Returns: {state.returns()}")
    if record.note:
        print(f"Note: {record.note}")


def _show(state: State) -> None:
    try:
        print(f"\n{state.render()}\n{state.to_text()}\n")
    except (LookupError, ValueError, OverflowError) as error:  # a faulty rule can leave anything
        print(f"\nThis position is too broken to show: {error!r}\n")
