"""Freeze the kiddfly that is installed: `python -m tests.release.freeze FOLDER`.

Run it once on each release, with all extras, and never again on that folder.
"""

import json
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

from tests.release import interface, objects, play

TRAINING = {"width": 4, "depth": 1, "num_envs": 16, "steps": 8, "minibatch": 64, "games": 2}
TRAINING |= {"game": "loyal_captain_v0", "decisions": 512, "evaluations": 2}


def write_json(file, entries):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def freeze_objects(folder):
    expected = {}
    with zipfile.ZipFile(folder / "pickles.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, (make, use) in objects.SAMPLES.items():
            archive.writestr(name, pickle.dumps(value := make()))
            expected[name] = [objects.public_attributes(value), play.digest(use(value))]
    write_json(folder / "pickles.json", expected)


def freeze_open_spiel(folder):
    import pyspiel

    from kiddfly.open_spiel import MCTSPolicy

    state = pyspiel.load_game("kiddfly_madagascar_v0(players=3)").new_initial_state()
    state.apply_action(36)
    (folder / "open_spiel.pickle").write_bytes(
        pickle.dumps([state.get_game(), state, MCTSPolicy(9)])
    )
    write_json(folder / "open_spiel.json", interface.names(["kiddfly.open_spiel"]))


def freeze_checkpoints(folder):
    """A run that stops halfway, with each choice of optimisers."""
    import torch

    from examples import train_ppo

    for name, has_bfloat16 in {"adam": False, "muon": True}.items():
        with (
            tempfile.TemporaryDirectory() as out,
            mock.patch.object(torch.cpu, "_is_avx512_bf16_supported", return_value=has_bfloat16),
            mock.patch.object(train_ppo, "plot", side_effect=[None, KeyboardInterrupt]),
        ):
            try:
                train_ppo.train(train_ppo.Settings(**TRAINING, out=out))
            except KeyboardInterrupt:
                (folder / f"resume_{name}.pt").write_bytes(Path(out, "resume.pt").read_bytes())


def freeze(folder):
    folder.mkdir()
    write_json(folder / "names.json", interface.names())
    write_json(folder / "commands.json", interface.commands())
    games = {setup: play.load(setup) for setup in play.SETUPS}
    digests = {
        setup: {name: play.digest(way(game)) for name, way in play.WAYS.items()}
        for setup, game in games.items()
    }
    write_json(folder / "play.json", digests)
    freeze_objects(folder)
    freeze_open_spiel(folder)
    freeze_checkpoints(folder)


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))
