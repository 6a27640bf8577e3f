"""Carrying out a request, and telling its progress in words."""

import itertools
from collections.abc import Callable
from contextlib import ExitStack, closing

from kiddfly.core.records import title_of
from kiddfly.errors import DataFileError
from kiddfly.policies.names import load_network, name_of
from kiddfly.storage.files import sole_writer, user_path, writing_to
from kiddfly.support.machine import keeping_freed_memory
from kiddfly.support.text import listed
from kiddfly.training.folder import Folder, Row
from kiddfly.training.request import Request
from kiddfly.training.result import TrainingRun
from kiddfly.training.run import Run, torch_kept_as_it_is
from kiddfly.training.scores import gain_of_response


def carry_out(
    request: Request, say: Callable[[str], object], show: Callable[[float], object]
) -> TrainingRun:
    """`say` is given each line, and `show` the part of the budget that is spent."""
    folder = Folder(user_path(request.folder), ".npz" if request.model is None else ".onnx")
    with torch_kept_as_it_is(), keeping_freed_memory(), closing(folder), ExitStack() as held:
        run = None if folder.path.exists() else Run(request, folder)  # a mistake leaves no folder
        with writing_to(request.folder):
            folder.path.mkdir(parents=True, exist_ok=True)
        held.enter_context(sole_writer(folder.path))
        if run is None or folder.has_checkpoint():
            run = Run(request, folder)
        request = run.request  # whose games pay the rewards that the run learns from
        where = "CPU" if run.agent.device.type == "cpu" else f"GPU ({run.agent.device})"
        say(f"{title_of(request.pool)}: {request.method} on the {where}")
        if run.part_done() == 1:
            say(f"The run has spent its budget: {_so_far(run)}. A larger one extends it.")
        elif run.log:
            say(f"Going on from {_so_far(run)}.")
        earlier, seconds_before = len(run.log), run.total("seconds")
        for snapshot in held.enter_context(closing(run.train())):
            show(run.part_done())
            if snapshot is not None:
                held_out = {name: value for name, value in run.log[-1].items() if name in _WORDS}
                results = itertools.starmap(_in_words, (held_out | snapshot.results).items())
                say(", ".join([f"{snapshot.file.name}: {_so_far(run)}", *results]))
        if folder.stale:
            files = listed(sorted(folder.stale))
            raise DataFileError(
                f"{files} could not be written; close it, and run the command again"
            )
        network = load_network(folder.network, request.pool)
    if request.has_actors and run.log[earlier:]:
        say(_on_waiting(run.log[earlier:], run.total("seconds") - seconds_before))
    say(f"The network is {folder.network}")
    gain = None
    if (opponent := request.opponent) is not None:
        gain = gain_of_response(network, opponent, request.pool, request.opening_length)
        say(
            "With it, a seat gains {:+.3f} [{:+.3f}, {:+.3f}] a game against ".format(*gain)
            + f"{name_of(request.against)} (95% interval). That policy is at least so exploitable."
        )
    return TrainingRun(folder.path, folder.network, network, run.agent.model, run.log, gain)


_WORDS = {
    "win_rate": "{:.0%} won",
    "score": "mean score {:.1f}",
    "held_out/policy_loss": "held-out loss {:.3f}",
}


def _so_far(run: Run) -> str:
    return f"{run.total('decisions'):,} decisions in {run.total('seconds'):.0f} s"


def _in_words(column: str, value: float) -> str:
    if column.startswith("share/"):
        return f"{value:.0%} against {column.removeprefix('share/')}"
    return _WORDS[column].format(value)


def _on_waiting(rows: list[Row], seconds: float) -> str:
    learner, actors = (sum(row[f"{side}_waited"] for row in rows) for side in ("learner", "actors"))
    could_use = sum(row["actor_cpu_seconds"] for row in rows) / (seconds - learner)
    return (
        f"The learner waited for {learner / seconds:.0%} of the time, and the actors for "
        f"{min(actors / seconds, 1):.0%}. It can keep {could_use:.1f} actors busy."
    )
