"""A fuzzing run: many games in jobs, until one fails."""

import itertools
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

from kiddfly.engine.streams import checked_seed
from kiddfly.errors import InputError
from kiddfly.fuzz.inspector import Inspector, require_bounds_checks
from kiddfly.fuzz.kernel import DECISIONS, UNIFORM, WEIGHTED, style_of
from kiddfly.fuzz.oracles import Invariant, Reference
from kiddfly.fuzz.vary import varied_game
from kiddfly.game import Game, as_game
from kiddfly.records import GameRecord
from kiddfly.support.checks import whole_number
from kiddfly.support.parallel import Stop, run_jobs

DEFAULT_GAMES = 10_000
# A job is also the unit in which `vary` draws a setup. Python's checks are some 50 times slower.
_GAMES_PER_JOB, _GAMES_PER_JOB_IN_PYTHON = 100, 4


class Reached(NamedTuple):
    """A count in the games of uniform play, and in those with random action weights."""

    uniform: int
    weighted: int


@dataclass(frozen=True)
class Failure:
    found_by: str
    """One of: invariants, bounds check, reference, your invariant."""
    message: str
    game_index: int
    original_steps: int
    record: GameRecord
    """The shrunk game. Its last step is the one after which the check fails."""


@dataclass(frozen=True)
class FuzzReport:
    games: int
    decisions: Reached
    coverage: Mapping[str, Reached]
    """How often each named situation and each ending came about."""
    seconds: float
    failure: Failure | None


@dataclass(frozen=True)
class _Job:
    game: Game
    seed: int
    games: range
    checked: bool
    invariant: Invariant | None
    reference: Callable[[Game], Reference] | None
    stop: Stop


@dataclass
class _Outcome:
    games: int = 0
    counts: Counter[tuple[str, int]] = field(default_factory=Counter)
    failure: Failure | None = None


def _run_job(job: _Job) -> _Outcome:
    inspector, outcome = Inspector(job.game, job.checked, job.invariant, job.reference), _Outcome()
    rules, finding = job.game._rules, None
    for index in job.games:
        if job.stop.is_set():
            break
        outcome.games += 1
        if (finding := inspector.play(job.seed, index)) is not None:
            break
        outcome.counts[f"ending: {rules.endings[inspector.ending]}", style_of(index)] += 1
    for style, tallies in enumerate(inspector.tallies.tolist()):
        for number, name in {**rules.situations, DECISIONS: ""}.items():
            outcome.counts[name, style] += tallies[number]
    if finding is not None:
        shrunk, trace = inspector.shrink(finding)
        message = ": ".join(filter(None, [shrunk.cause, shrunk.detail]))
        record = inspector.record(trace, f"After the last step, {message}")
        outcome.failure = Failure(shrunk.found_by, message, index, finding.steps, record)
    return outcome


def _changed_options(game: Game | str) -> dict[str, Any]:
    if not isinstance(game, Game):
        return {}
    defaults = Game(type(game._definition), {}).options
    return {name: value for name, value in game.options.items() if value != defaults[name]}


def fuzz(
    game: Game | str,
    games: int | None = None,
    seconds: float | None = None,
    seed: int | None = 0,
    threads: int = 1,
    *,
    options: Mapping[str, Any] | None = None,
    checked: bool = False,
    vary: bool = False,
    invariant: Invariant | None = None,
    reference: Callable[[Game], Reference] | None = None,
    ray: str | bool = False,
    progress: Callable[[int], None] | None = None,
) -> FuzzReport:
    """Play checked games until `games` are done, `seconds` have passed, or one fails.

    With neither limit it plays 10,000. `vary` draws at random every option that is not in
    `options` and that the Game has at its default.
    `reference` makes a `Reference` from a Game. Apart from where `seconds` cuts it off,
    the result is the same for any number of threads.
    """
    fixed = {**_changed_options(game), **(options or {})}
    game, seed = as_game(game, **fixed), checked_seed(seed)
    if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
        raise InputError(f"seconds must be a number above 0, not {seconds!r}")
    if games is None:
        games = DEFAULT_GAMES if seconds is None else 2**62
    games = whole_number("games", games, 1, 2**62)
    for name, function in {"invariant": invariant, "reference": reference}.items():
        if function is not None and not callable(function):
            raise InputError(f"{name} must be a function, not {function!r}")
    if checked:
        require_bounds_checks(game)
    Inspector(game, checked, None, None)  # compiles before the clock starts
    began, stop = time.perf_counter(), Stop()

    def jobs() -> Iterator[_Job]:
        size = _GAMES_PER_JOB_IN_PYTHON if invariant or reference else _GAMES_PER_JOB
        for first in itertools.takewhile(lambda first: first < games, itertools.count(0, size)):
            setup = varied_game(game.id, fixed, random.Random(f"{seed} {first}")) if vary else game
            yield _Job(
                setup,
                seed,
                range(first, min(first + size, games)),
                checked,
                invariant,
                reference,
                stop,
            )

    total = _Outcome()
    with closing(run_jobs(_run_job, jobs(), threads, ray, stop.set)) as outcomes:
        for outcome in outcomes:
            total.games += outcome.games
            total.counts.update(outcome.counts)
            total.failure = outcome.failure
            if progress is not None:
                progress(total.games)
            if total.failure or (seconds is not None and time.perf_counter() - began >= seconds):
                break

    def reached(name: str) -> Reached:
        return Reached(total.counts[name, UNIFORM], total.counts[name, WEIGHTED])

    rules = game._rules
    names = [*rules.situations.values(), *[f"ending: {name}" for name in rules.endings.values()]]
    coverage = {name: reached(name) for name in names}
    return FuzzReport(
        total.games, reached(""), coverage, time.perf_counter() - began, total.failure
    )
