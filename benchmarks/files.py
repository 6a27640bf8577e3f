"""Datasets, arenas' files and pools, small and large. `benchmarks.speed` prints the figures.

Each figure is the CPU time or the peak memory of a process of its own, with its kernels cached.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measure import HERE
from fly_envs import random_components
from kidd_envs import random_deck

OTHER = "the other checkout"
CAPTAIN, FLY = "loyal_captain_v0", "freshwater_fly_v1"
# A game, a policy and numbers of games. A dataset of many more of Fly's would pass the 4 GB limit.
ROLLOUTS = [
    (CAPTAIN, "random", (1000, 50_000)),
    (CAPTAIN, "greedy", (1000, 10_000)),
    (FLY, "random", (2000,)),
    (FLY, "greedy", (1000,)),
]
ARENA = f"arena {CAPTAIN} random greedy --workers 1 --random-opening 2"
ARENA_GAMES = (2000, 200_000)
POOLS = [
    ("deck", CAPTAIN, random_deck, (100, 10_000)),
    ("components", FLY, random_components, (1000,)),
]

# Linux's `ru_maxrss` would count the memory of the process that started this one.
_PROGRAM = """
import atexit, re, time
def report():
    peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
    print("\\n", time.process_time() - began, int(peak) / 1000)
atexit.register(report)
began = 0
{setup}
{work}
"""
_DATASET_LOADERS = ["kiddfly.load_dataset({!r})", "dict(numpy.load({!r}))"]
_START_CLOCK = "; began = time.process_time()"

Row = list[str]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Task(NamedTuple):
    """Python code, whose `setup` is not timed."""

    work: str
    setup: str = ""

    def cost(self, checkout: Path) -> Cost:
        setup = self.setup and self.setup + _START_CLOCK
        said = subprocess.check_output(
            [sys.executable, "-c", _PROGRAM.format(setup=setup, work=self.work)],
            cwd=checkout,
            env={**os.environ, "PYTHONPATH": str(checkout.resolve())},
        )
        return Cost(*map(float, said.split()[-2:]))


def command(line: str, *paths: Path) -> Task:
    """The `paths` are its last arguments."""
    words = ["kiddfly", *line.split(), *map(str, paths)]
    return Task(
        f"import runpy, sys; sys.argv = {words}; runpy.run_module('kiddfly', {{}}, '__main__')"
    )


def compared(name: str, against: str, ours: Cost, theirs: Cost | None = None) -> Iterator[Row]:
    """A ratio above 1 is in our favour."""
    forms = {"time": "{:.3g} s", "peak memory": "{:,.0f} MB"}
    for place, (quantity, form) in enumerate(forms.items()):
        path, own = f"{name}: {quantity}", form.format(ours[place])
        if theirs is None:
            yield [path, "", own, "", ""]
        else:
            ratio = f"{theirs[place] / ours[place]:.2f}x"
            yield [path, against, own, form.format(theirs[place]), ratio]


def dataset_rows(folder: Path, checkouts: list[Path]) -> Iterator[Row]:
    files = {checkout: folder / f"games-{place}.npz" for place, checkout in enumerate(checkouts)}

    def write(line: str) -> list[Cost]:
        for file in files.values():
            file.unlink(missing_ok=True)
        return [command(f"{line} --dataset", file).cost(each) for each, file in files.items()]

    for game, policy, counts in ROLLOUTS:
        rollout = f"rollout {game} --policy {policy} --threads 1 --games"
        write(f"{rollout} 2")  # to compile
        for games in counts:
            name = f"a dataset of {games:,} {policy} games of {game}"
            costs, playing = write(f"{rollout} {games}"), command(f"{rollout} {games}").cost(HERE)
            yield from compared(f"Write {name}", "just playing", costs[0], playing)
            yield from compared(f"Write {name}", OTHER, *costs) if costs[1:] else ()
            if (game, policy) == ROLLOUTS[0][:2]:
                loads = [load.format(str(files[HERE])) for load in _DATASET_LOADERS]
                costs = [Task(load, "import kiddfly, numpy").cost(HERE) for load in loads]
                yield from compared(f"Load {name}", "`numpy.load`, which checks no row", *costs)


def lengthened(sample: str, games: int) -> Iterator[str]:
    """The lines of a results file in which the `sample`'s games come round again, as new ones."""
    header, *lines = sample.splitlines()
    yield header + "\n"
    rng = random.Random(0)
    for index in range(games):
        turn, place = divmod(index, len(lines))
        game = json.loads(lines[place]) | {"fingerprint": f"{rng.getrandbits(64):016x}"}
        game["deal"] += turn * len(lines) // 2
        yield json.dumps(game) + "\n"


def arena_rows(folder: Path, checkouts: list[Path]) -> Iterator[Row]:
    """Each checkout has a file of its own, as only the version that began an arena resumes it."""
    files = [folder / f"arena-{number}.jsonl" for number in range(len(checkouts))]
    for checkout, file in zip(checkouts, files, strict=True):
        command(f"{ARENA} --out", file).cost(checkout)
    samples = [file.read_text() for file in files]
    for games in ARENA_GAMES:
        costs: dict[str, list[Cost]] = {}
        for checkout, file, sample in zip(checkouts, files, samples, strict=True):
            file.write_text("".join(lengthened(sample, games)))
            imports = "import scipy.special; from kiddfly.arena import ArenaResult"
            load = f"result = ArenaResult.load({str(file)!r})"
            tasks = {
                "Load and summarise": Task(f"{load}; result.summary()", imports),
                "Save": Task(f"result.save({str(file)!r})", f"{imports}; {load}"),
                "`kiddfly arena` on a file of": command(f"{ARENA} --games {games} --out", file),
            }
            for name, task in tasks.items():
                costs.setdefault(name, []).append(task.cost(checkout))
        for name, found in costs.items():
            yield from compared(f"{name} {games:,} arena games", OTHER, *found)


def as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {as_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value)


def pool_rows(folder: Path, checkouts: list[Path]) -> Iterator[Row]:
    for option, game, generate, counts in POOLS:
        (files := folder / option).mkdir()
        setup = (
            f"import kiddfly, pathlib; from kiddfly.cli import pools; kiddfly.load_game({game!r})"
        )
        for count in counts:
            for seed in range(count):
                lines = [f"{k} = {as_toml(v)}\n" for k, v in generate(seed).to_data().items()]
                (files / f"{seed}.toml").write_text("".join(lines))
            each = f"for file in sorted(pathlib.Path({str(files)!r}).iterdir())"
            ways = {
                "`--pool FOLDER`": f"pools.pool_from({game!r}, None, {str(files)!r})",
                "`load_game`": f"[kiddfly.load_game({game!r}, {option}=file) {each}]",
            }
            if option == "deck":  # an older checkout may generate no components
                ways["`--pool 0..N`"] = f"pools.pool_from({game!r}, None, '0..{count - 1}')"
            for way, work in ways.items():
                name = f"Load a pool of {count:,} games of {game} with {way}"
                yield from compared(name, OTHER, *map(Task(work, setup).cost, checkouts))


def rows(other: Path | None) -> list[Row]:
    """Each has what is done, what it is set beside, our figure, that one's, and the ratio."""
    with tempfile.TemporaryDirectory() as folder:
        parts, checkouts = (dataset_rows, arena_rows, pool_rows), [HERE, *filter(None, [other])]
        return [row for part in parts for row in part(Path(folder), checkouts)]
