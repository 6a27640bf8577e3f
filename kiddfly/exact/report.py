"""What grading shows."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from textwrap import fill
from typing import Any, NamedTuple

from kiddfly.core.game import Game
from kiddfly.storage.figures import Lettering, new_axes, save_figure
from kiddfly.support.pickling import Pickled, pickled_tuple
from kiddfly.support.sharing import file_labels
from kiddfly.support.statistics import Estimate, as_data
from kiddfly.support.tables import Row, Tabular, interval_columns
from kiddfly.support.version import __version__

UNFORCED = "no forced end"


@pickled_tuple
class Score(NamedTuple):
    """A Score says how a policy did on a group of positions, with 95% confidence intervals.

    Attributes:
        positions: The number of positions in the group.
        kept: The fraction of them in which the policy chose an optimal action, which is one that
            keeps the position's value.
        regret: The mean value that its actions lost. Turning a win (1) into a loss (-1) loses 2.
    """

    positions: int
    kept: Estimate
    regret: Estimate


@pickled_tuple
class Blunder(NamedTuple):
    """A Blunder is a position in which a policy chose an action that is not optimal.

    Attributes:
        position: The position's text, which `Game.state_from_text` loads.
        played: The text of the policy's action.
        best: The texts of the optimal actions.
        value: The position's value for the player to move, under perfect play.
        regret: How much less than that the policy's action is worth.
        turns_to_end: The turns left under perfect play, or None if no player can force a win.
    """

    position: str
    played: str
    best: tuple[str, ...]
    value: float
    regret: float
    turns_to_end: int | None


@dataclass(frozen=True, repr=False)
class Grade(Tabular, Pickled):
    """A Grade says how close one policy came to perfect play.

    Attributes:
        positions: The number of positions that it was tested on.
        kept: The fraction of them in which it chose an optimal action, with a 95% interval.
        regret: The mean value that its actions lost, with a 95% interval.
        by_value: A `Score` for the positions that are "won", "drawn" and "lost" for the player to
            move. In a game with dice, the keys are "ahead", "level" and "behind". Empty groups are
            left out.
        by_turns: A `Score` for each range of turns to the end, under keys such as "5-8" and "no
            forced end".
        blunders: Its worst mistakes, with the largest regret first. Among equal regrets, those
            nearest the end of the game come first.
    """

    positions: int
    kept: Estimate
    regret: Estimate
    by_value: Mapping[str, Score]
    by_turns: Mapping[str, Score]
    blunders: tuple[Blunder, ...]

    def rows(self) -> list[Row]:
        """Return a flat dict for all the positions, and then one for each group of them."""
        groups = {"value": self.by_value, "turns": self.by_turns}
        rows = [_row(by, *group) for by in groups for group in groups[by].items()]
        return [_row("all", "all", self), *rows]


def _row(by: str, group: str, score: Score | Grade) -> Row:
    row: Row = {"by": by, "group": group, "positions": score.positions}
    return row | interval_columns(kept=score.kept, regret=score.regret)


def subjects_of(game: Game, seed: int, policies: Iterable[str]) -> list[object]:
    return [("grade", game, seed), *policies]


@dataclass(frozen=True, repr=False)
class GradeReport(Tabular, Pickled):
    """A GradeReport holds the results of `grade`. All policies were tested on the same positions.

    Attributes:
        game: The game.
        source: A short description of where the positions came from.
        positions: The number of positions.
        seed: The seed that chose the positions and seeded the policies.
        grades: Each policy's `Grade`, by the policy's name.
    """

    game: Game
    source: str
    positions: int
    seed: int
    grades: Mapping[str, Grade]

    def __getitem__(self, name: str) -> Grade:
        """Return the grade of the policy with this `name`."""
        return self.grades[name]

    def rows(self) -> list[Row]:
        """Return the `Grade.rows` of every policy, with its name, as a DataFrame takes them."""
        return [{"policy": name, **row} for name in self.grades for row in self[name].rows()]

    def _heading(self) -> str:
        return f"GradeReport of {self.game}, on {self.positions:,} positions from {self.source}"

    def _rows_shown(self) -> list[Row]:
        return [row for row in self.rows() if row.pop("by") == row.pop("group") == "all"]

    def summary(self) -> dict[str, Any]:
        """Return the whole report as plain data, which can be written as JSON."""
        return {
            "game": self.game.id,
            "options": dict(self.game.option_labels),
            "kiddfly": __version__,
            "source": self.source,
            "positions": self.positions,
            "seed": self.seed,
            "grades": {name: as_data(vars(grade)) for name, grade in self.grades.items()},
        }

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Plot how often each policy played optimally against the turns to the end.

        The plot is written to `path`, whose extension selects the format. It needs the extra
        "arena".
        """
        axes, lines = new_axes(8, 4.5), []
        for number, grade in enumerate(self.grades.values()):
            kept, low, high = zip(*[s.kept for s in grade.by_turns.values()], strict=True)
            shift = 0.3 * ((number + 0.5) / len(self.grades) - 0.5)  # so that no bar hides another
            places = [place + shift for place in range(len(kept))]
            lines += axes.plot(places, kept, "osD^v"[number % 5])
            colour, on_scale = lines[-1].get_color(), len(places) - (UNFORCED in grade.by_turns)
            axes.plot(places[:on_scale], kept[:on_scale], color=colour)
            axes.vlines(places, low, high, color=colour)
        groups = [f"{fill(name, 9)}\nn={s.positions:,}" for name, s in grade.by_turns.items()]
        axes.set_xticks(range(len(groups)), groups)
        axes.set(xlabel="Turns to the end", ylabel="Best value kept, with 95% intervals")
        axes.set(xlim=(-0.5, len(groups) - 0.5), ylim=(0, 1.03))
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.grid(axis="y", alpha=0.3)
        names = file_labels(self.grades).values()
        label = Lettering(repr(self.game) + "".join(names))
        axes.figure.suptitle(label(repr(self.game)), fontsize="medium", **label.style)
        # A legend leaves out a name that begins with an underscore, so the names go in afterwards.
        legend = axes.figure.legend(
            lines, ["-"] * len(lines), loc="outside right center", frameon=False
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=label(name), **label.style)
        save_figure(axes.figure, path, subjects_of(self.game, self.seed, self.grades))
