"""Change the rules mechanically, one small thing at a time, and see what the fuzzer catches.

`python -m benchmarks.mutants` prints a line for each mutant and then a table. It exits with 1 if a
mutant survives that is not known to change nothing.
"""

import multiprocessing
import os
import random
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from typing import Annotated

import typer

from benchmarks.measure import markdown
from benchmarks.mutation import Mutant, mutants_of
from kiddfly.fuzz import fuzz
from tests.reference import new_reference

# For each game: where its rules are, how many mutants to draw, and how many games each gets with
# the invariants alone and then with the reference.
PLAN = {
    "loyal_captain_v0": ("kidd_envs", 20, 5000, 1500),
    "quedah_merchant_v0": ("kidd_envs", 22, 5000, 1000),
    "madagascar_v0": ("kidd_envs", 20, 5000, 1000),
    "freshwater_fly_v1": ("fly_envs", 36, 1500, 200),
    "freshwater_fly_solo_v0": ("fly_envs.solo", 12, 1500, 400),
}
# Survivors that change nothing: the game, the rule, a piece of the changed line, and the reason.
HARMLESS = [
    (
        "loyal_captain_v0",
        "fresh_tokens",
        "state.tokens[seat] | HATCH_SLOTS",
        "only may_place reads the count, and the stock one ignores it; the game has no opening",
    ),
    (
        "quedah_merchant_v0",
        "destinations",
        "not reached | state.tokens[1 - seat]",
        "it skips a shortcut: with no enemy in reach, the long way also gives the empty slots",
    ),
    (
        "quedah_merchant_v0",
        "movable_tokens",
        "range(steps + 1)",
        "a longer clear run holds a shorter one, and the loop below tries all the other tokens",
    ),
    (
        "freshwater_fly_v1",
        "reset",
        "`rescore_everyone(state, table)` to `pass`",
        "every score starts at 0, as only a variant's goal can be met with nothing",
    ),
    (
        "freshwater_fly_v1",
        "handle_after",
        "laps + 2, START_SPACE",
        "a green fish needs only one lap, so either number lands it",
    ),
    (
        "freshwater_fly_v1",
        "rescore_after",
        "items | table.contested_items",
        "it skips a shortcut: a rival who is scored again with no need gets the same score",
    ),
]
VERDICTS = ["invariants", "reference", "harmless", "SURVIVED"]


def drawn(game_id: str, seed: int) -> list[Mutant]:
    """Each mutant draws its own lot, so an edit to one rule leaves the others' draws alone."""
    package, count, _, _ = PLAN[game_id]
    mutants = {mutant.name: mutant for mutant in mutants_of(game_id, package)}
    lots = sorted(mutants, key=lambda name: random.Random(f"{seed} {game_id} {name}").random())
    return [mutants[name] for name in lots[:count]]


def verdict_on(task: tuple[str, int, str]) -> tuple[str, str]:
    """Which of `VERDICTS` it gets, and why."""
    game_id, seed, name = task
    [mutant] = [each for each in drawn(game_id, seed) if each.name == name]
    game = mutant.game()
    _, _, alone, compared = PLAN[game_id]
    for games, reference in [(alone, None), (compared, new_reference)]:
        report = fuzz(game, games, vary=True, checked=True, reference=reference, shrink=False)
        if failure := report.failure:
            verdict = "reference" if failure.found_by == "reference" else "invariants"
            return verdict, f"game {failure.game_index}, {failure.message.splitlines()[0][:100]}"
    for own_game, rule, piece, reason in HARMLESS:
        if (own_game, rule) == (game_id, mutant.rule.__name__) and piece in name:
            return "harmless", reason
    return "SURVIVED", ""


def main(
    seed: int = 0,
    only: Annotated[str, typer.Option(help="Just the mutants whose line has this text.")] = "",
) -> None:
    tasks = [(game_id, seed, mutant.name) for game_id in PLAN for mutant in drawn(game_id, seed)]
    tasks = [task for task in tasks if only in f"{task[0]} {task[2]}"]
    counts: dict[str, Counter[str]] = {row: Counter() for row in [*PLAN, "All"]}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = folder  # the mutants stay out of the usual cache
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            for (game_id, _, name), (verdict, why) in zip(
                tasks, pool.map(verdict_on, tasks), strict=True
            ):
                print(f"{verdict}: {game_id} {name}; {why}", flush=True)
                for row in (game_id, "All"):
                    counts[row][verdict] += 1
    rows = [[row, str(n.total()), *[str(n[v]) for v in VERDICTS]] for row, n in counts.items()]
    headings = ["Game", "Mutants", "Caught by invariants", "Only by the reference"]
    print("", markdown([*headings, "Change nothing", "Survived"], rows), sep="\n")
    raise typer.Exit(1 if counts["All"]["SURVIVED"] else 0)


if __name__ == "__main__":
    typer.run(main)
