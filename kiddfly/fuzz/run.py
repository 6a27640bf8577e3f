"""A fuzzing run: many games in jobs, until one fails."""

import math
import random
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from kiddfly.compiler.numba_internals import is_jit_disabled
from kiddfly.core.definition import Definition
from kiddfly.core.game import Game
from kiddfly.core.loading import as_game
from kiddfly.core.records import GameRecord
from kiddfly.core.registry import is_shipped
from kiddfly.engine.streams import checked_seed
from kiddfly.errors import InputError
from kiddfly.fuzz.checks import CrossChecks, Finding, Source
from kiddfly.fuzz.failures import Case, located, record_of, shrunk
from kiddfly.fuzz.inspector import Checks, Inspector, require_bounds_checks
from kiddfly.fuzz.kernel import DECISIONS, UNIFORM, WEIGHTED
from kiddfly.fuzz.oracles import Invariant, Reference
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.parallel import run_jobs
from kiddfly.support.pickling import Pickled, pickled_tuple
from kiddfly.support.tables import Row, Tabular

_TRIES = 100


def varied_game(definition: type[Definition], fixed: Mapping[str, Any], rng: random.Random) -> Game:
    """Values that do not go together, such as a long opening and many players, are drawn again."""
    options = definition.valid_options
    for _ in range(_TRIES):
        drawn = {name: option.draw(rng) for name, option in options.items() if name not in fixed}
        try:
            return Game(definition, {**drawn, **fixed})
        except InputError:
            continue
    return Game(definition, fixed)


DEFAULT_GAMES = 10_000
# A job is also the unit in which `vary` draws a setup. Python's checks are some 50 times slower.
_GAMES_PER_JOB, _GAMES_PER_JOB_IN_PYTHON = 100, 4
# The cross-checks are slow, so they see the first games of the first jobs, and later of a few.
_SAMPLED_GAMES, _FIRST_SAMPLED_JOBS, _JOBS_PER_SAMPLED_JOB = 25, 16, 128
_SECONDS_TO_FINISH_A_JOB = 2
_SECONDS_PER_CALL = 0.02  # of compiled code, which neither Ctrl-C nor a deadline can stop
_GAMES_TO_EXPECT_PAY = 20
_END = ("style", "ending", "has_paid", "is_truncated")


@pickled_tuple
class Reached(NamedTuple):
    """A Reached holds a count for each of the fuzzer's two styles of play.

    Attributes:
        uniform: The count in the games whose actions were drawn uniformly, which are one in four.
        weighted: The count in the other games, which use random action weights and steer towards
            situations that have seldom occurred.
    """

    uniform: int
    weighted: int


@dataclass(frozen=True)
class Failure(Pickled):
    """A Failure describes a game in which one of the fuzzer's checks failed.

    Attributes:
        found_by: The kind of check that failed: "invariants", "bounds check", "reference", "your
            invariant", or "crash" if a Ray worker died.
        message: A description of what was wrong.
        game_index: The number of the game within its run.
        original_steps: The length of the game before it was shrunk.
        record: The record of the shrunk game. The check fails after its last step. If a rule loops
            for ever, the record stops one step earlier, so that it can still be loaded.
    """

    found_by: str
    message: str
    game_index: int
    original_steps: int
    record: GameRecord

    def __repr__(self) -> str:
        game = f"game {self.game_index:,} ({len(self.record.steps):,} steps of {self.record.game})"
        return f"<Failure in {game}, found by {self.found_by}: {self.message}>"


@dataclass(frozen=True, repr=False)
class FuzzReport(Tabular, Pickled):
    """A FuzzReport holds the results of `fuzz`.

    Attributes:
        games: The number of games that were played.
        decisions: The number of decisions that were checked.
        coverage: How often each ending occurred, and each of the situations that the game names,
            such as a capture.
        seconds: The wall time, not counting compilation.
        failure: The first game that failed, or None if all passed.
    """

    games: int
    decisions: Reached
    coverage: Mapping[str, Reached]
    seconds: float
    failure: Failure | None

    def rows(self) -> list[Row]:
        """Return a flat dict for each situation and ending, as a DataFrame takes them."""
        rows = []
        for name, counts in self.coverage.items():
            rates = zip(Reached._fields, counts, self.decisions, strict=True)
            per_million = {f"{style}_per_million": 1e6 * n / max(of, 1) for style, n, of in rates}
            rows.append({"situation": name, **counts._asdict(), **per_million})
        return rows

    def _heading(self) -> str:
        played = f"{self.games:,} games and {sum(self.decisions):,} decisions"
        return f"FuzzReport of {played}: {self.failure or 'no failure'}"


class _Job(NamedTuple):
    game: Game
    games: range
    is_sampled: bool
    seed: int
    checks: Checks
    deadline: float
    shrink: bool
    free_options: tuple[str, ...]
    vary: bool


_Outcome = tuple[Counter[Any], Failure | None]
"""It counts "games", those "paid" and "unpaid", and each situation's name with a style of play."""


def _play_job(job: _Job, inspector: Inspector, ends: Counter[Any]) -> tuple[int, Finding | None]:
    """How many games it played, and what stopped it. It counts how they ended in `ends`."""
    has_oracles = job.checks.invariant is not None or job.checks.reference is not None
    played, at_once, finding = 0, 1, None
    while finding is None and played < len(job.games):
        checkpoint()
        is_sampled, began = job.is_sampled and played < _SAMPLED_GAMES, time.perf_counter()
        indices = job.games[played : played + (1 if is_sampled or has_oracles else at_once)]
        games, finding = inspector.play(job.seed, indices)
        at_once = 1 + int(_SECONDS_PER_CALL * len(games) / (time.perf_counter() - began + 1e-9))
        played, finding = played + len(games), finding or inspector.ask_oracles()
        passed = games[:-1] if finding else games
        ends.update(zip(*(passed[name].tolist() for name in _END), strict=True))
        if is_sampled and finding is None:
            label = job.seed + indices[0]
            finding = inspector.cross_check() or inspector.cross_check_branches(label)
        if time.time() > job.deadline:
            break
    return played, finding


def _run_job(job: _Job) -> _Outcome:
    inspector, ends, rules = Inspector(job.game, job.checks), Counter[Any](), job.game.rules
    played, finding = _play_job(job, inspector, ends)
    counts: Counter[Any] = Counter(games=played)
    for (style, ending, has_paid, is_truncated), count in ends.items():
        counts[f"ending: {rules.endings[ending]}", style] += count
        counts["paid"] += count * has_paid
        counts["unpaid"] += count * (not (has_paid or is_truncated))
    for style, tallies in enumerate(inspector.tallies.tolist()):
        for number, name in {**rules.situations, DECISIONS: ""}.items():
            counts[name, style] += tallies[number]
    if finding is None:
        return counts, None
    case = Case.just_played(inspector, finding)
    # The user's own checks may hold only under the options that they were run with.
    free = job.free_options if job.vary or finding.source is not Source.ORACLE else ()
    case = located(shrunk(case, free) if job.shrink else case)
    found_by, message = case.finding.found_by, case.finding.message()
    index = job.games[played - 1]
    return counts, Failure(found_by, message, index, finding.steps, record_of(case))


def _report_death(job: _Job, cause: str) -> _Outcome:
    message = f"games {job.games[0]} to {job.games[-1]} were being played when {cause}"
    return Counter(), Failure("crash", message, job.games[0], 0, GameRecord(job.game, ()))


def _changed_options(game: Game | str) -> dict[str, Any]:
    if not isinstance(game, Game):
        return {}
    defaults = Game(type(game.definition), {}).options
    return {name: value for name, value in game.options.items() if value != defaults.get(name)}


def fuzz(
    game: Game | str,
    games: int | None = None,
    seconds: float | None = None,
    seed: int | None = 0,
    threads: int = 1,
    *,
    options: Mapping[str, Any] | None = None,
    checked: bool | None = None,
    vary: bool = False,
    invariant: Invariant | None = None,
    reference: Callable[[Game], Reference] | None = None,
    ray: str | bool = False,
    progress: Callable[[int], None] | None = None,
    shrink: bool = True,
) -> FuzzReport:
    """Play random games and check the rules in them, until a limit is reached or a game fails.

    The result does not depend on the number of threads, except in where `seconds` stops the run.
    The guide is docs/fuzzing.md.

    Args:
        game: A Game or a game's id.
        games: The maximum number of games. If neither this nor `seconds` is given, it is 10,000.
        seconds: The time limit. The run may overshoot it a little, to finish the games in progress.
        seed: The seed of the games. None takes a random seed.
        threads: The number of threads, or of processes on a local Ray instance, that play at once.
        options: The game's options.
        checked: Whether to check the bounds of every array index in compiled code. By default they
            are checked in every game that does not ship with kiddfly.
        vary: Whether to draw the game's options and files at random. Those in `options`, and those
            that a given Game has changed from their defaults, stay fixed.
        invariant: Your own check, which is called with every State. It fails by raising an
            exception or by returning False.
        reference: A function or class that takes a Game and returns a `Reference`, which is an
            independent implementation. The two are compared at every step.
        ray: True to play on a local Ray instance, or the address of a Ray cluster.
        progress: A callback that is given the number of games finished.
        shrink: Whether to shorten a failing game, and to simplify the options that you did not set.
    """
    fixed = {**_changed_options(game), **(options or {})}
    game, seed = as_game(game, **fixed), checked_seed(seed)
    if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
        raise InputError(f"seconds must be a number above 0, not {seconds!r}")
    if games is None:
        games = DEFAULT_GAMES if seconds is None else 2**62
    games = whole_number("games", games, 1, 2**62)
    functions = {"invariant": invariant, "reference": reference, "progress": progress}
    for name, function in functions.items():
        if function is not None and not callable(function):
            raise InputError(f"{name} must be a function, not {function!r}")
    definition = type(game.definition)
    if checked is None:
        checked = not is_shipped(definition)
    if checked:
        require_bounds_checks(game)
    checks = Checks(checked, invariant, reference)
    Inspector(game, checks), CrossChecks(game, checked)  # they compile before the clock starts
    began = time.perf_counter()
    deadline = math.inf if seconds is None else time.time() + seconds + _SECONDS_TO_FINISH_A_JOB
    free = tuple(name for name in definition.valid_options if name not in fixed)
    if is_jit_disabled() and not ray:
        threads = 1  # a debugger wants the main thread, and the others would only wait for the GIL

    def jobs() -> Iterator[_Job]:
        size = _GAMES_PER_JOB_IN_PYTHON if invariant or reference else _GAMES_PER_JOB
        for number, first in enumerate(range(0, games, size)):
            is_sampled = number < _FIRST_SAMPLED_JOBS or number % _JOBS_PER_SAMPLED_JOB == 0
            own = varied_game(definition, fixed, random.Random(f"{seed} {first}")) if vary else game
            indices = range(first, min(first + size, games))
            yield _Job(own, indices, is_sampled, seed, checks, deadline, shrink, free, vary)

    total, failure = Counter[Any](), None
    with closing(run_jobs(_run_job, jobs(), threads, ray, _report_death)) as outcomes:
        for counts, failure in outcomes:
            total.update(counts)
            if progress is not None:
                progress(total["games"])
            if failure or (seconds is not None and time.perf_counter() - began >= seconds):
                break

    if total["unpaid"] >= _GAMES_TO_EXPECT_PAY and not total["paid"]:
        message = f"none of {total['unpaid']:,} finished games of {game.id} paid anything"
        warnings.warn(f"{message}; returns must write into its argument out", stacklevel=2)
    endings = [f"ending: {name}" for name in game.rules.endings.values()]
    names = [*game.rules.situations.values(), *endings]
    coverage = {name: Reached(total[name, UNIFORM], total[name, WEIGHTED]) for name in names}
    decisions = Reached(total["", UNIFORM], total["", WEIGHTED])
    return FuzzReport(total["games"], decisions, coverage, time.perf_counter() - began, failure)
