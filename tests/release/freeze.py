"""Write a release's samples, and what is expected of them, by running that release.

    python -m tests.release.freeze PART...

Run it with the release's packages first on the path, then this `tests`, and never with today's
packages: what is expected must not come from the code that is under test.

| Part | Release | It writes |
|---|---|---|
| `first` | 51471fd | release_1/pickles.json, from the pickles that this release wrote |
| `twins` | 5aa622c | that file's entries for Fly's version 0, as 51471fd had no version 1 |
| `manual`, `yardsticks`, `pickles`, `files`, `open_spiel` | 5aa622c | those parts of release_2 |
"""

import contextlib
import inspect
import io
import json
import pickle
import re
import sys
import tarfile
import tempfile
from pathlib import Path

import kiddfly
from kidd_envs import random_deck
from tests.release import facts, interface, manual, objects, stored, uses
from tests.release.play import FLY, FLY_V0, QUEDAH
from tests.release.stored import RELEASE_1, RELEASE_2

TRAINING = {"width": 4, "depth": 1, "num_envs": 16, "steps": 8, "minibatch": 64, "games": 2}
TRAINING |= {"game": "loyal_captain_v0", "decisions": 512, "evaluations": 2}
"""The settings of examples/train_ppo.py, stopped halfway, that wrote release_1/resume_*.pt."""


def write_json(file, entries):
    lines = [
        f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in entries.items()
    ]
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_archive(file, contents):
    with tarfile.open(file, "w:xz") as archive:
        for name, data in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


def as_v1(found):
    return json.loads(json.dumps(facts.plain(found)).replace(FLY_V0, FLY))


def of_twin(twin, use, original):
    """The twin's facts, which must be the original's but for the id and the raw observations."""
    expected = facts.plain(use(twin))
    with contextlib.suppress(kiddfly.InputError):  # a saved batch restores only its own version
        differences = facts.differences(expected, as_v1(use(original)))
        assert all("observation" in line for line in differences), differences
    return expected


def first():
    pickles = stored.pickles(RELEASE_1)
    entries = {
        name: None if stored.is_fly_v0(RELEASE_1, name) else use(pickle.loads(pickles[name]))
        for name, (_, use) in objects.SAMPLES.items()
    }
    write_json(RELEASE_1 / "pickles.json", facts.plain(entries))


def twins():
    entries = stored.expected(RELEASE_1, "pickles")
    for name, (make, use) in objects.SAMPLES.items():
        if stored.is_fly_v0(RELEASE_1, name):
            entries[name] = of_twin(make(), use, pickle.loads(stored.pickles(RELEASE_1)[name]))
    write_json(RELEASE_1 / "pickles.json", entries)


def programs_and_names():
    root = Path(kiddfly.__file__).parent.parent
    for page in [root / "README.md", *root.glob("docs/**/*.md")]:
        if programs := manual.programs_in(page.read_text("utf-8")):
            (copy := manual.STORED / page.relative_to(root)).parent.mkdir(
                parents=True, exist_ok=True
            )
            copy.write_text(programs, "utf-8")
    reference = "".join(page.read_text("utf-8") for page in root.glob("docs/api/*.md"))
    names = set(re.findall(r"(?m)^::: (\S+)", reference))
    names.remove("kiddfly.dataset.Dataset")  # "The class itself is not for importing."
    public = dict(interface.public_objects())
    for name, value in public.items():
        is_member = inspect.isclass(public.get(name.rpartition(".")[0]))
        is_method = inspect.isfunction(value) and not value.__name__.startswith("_")
        if is_member and "env." in name:  # the methods of AECEnv again
            continue
        if is_method or not is_member:
            names.add(name)
    (RELEASE_2 / "names.txt").write_text("".join(f"{name}\n" for name in sorted(names)))


def yardsticks():
    from tests.release.yardsticks import YARDSTICKS

    entries = {name: facts.plain(play()) for name, play in YARDSTICKS.items()}
    write_json(RELEASE_2 / "yardsticks.json", entries)


def pickles():
    from tests.release.objects_2 import SAMPLES, TWINS

    contents, entries = {}, {}
    for name, (make, use) in SAMPLES.items():
        contents[name] = pickle.dumps(value := make())
        entries[name] = of_twin(TWINS[name](), use, value) if name in TWINS else as_v1(use(value))
    write_archive(RELEASE_2 / "pickles.tar.xz", contents)
    write_json(RELEASE_2 / "pickles.json", entries)


def files():
    from tests.release.files import FILES, RUNS

    for name, (write, _) in (FILES | RUNS).items():
        write(name)
    written = sorted(path for path in Path().rglob("*") if path.is_file())
    write_archive(RELEASE_2 / "files.tar.xz", {str(path): path.read_bytes() for path in written})
    entries = {name: as_v1(use(name, FLY_V0)) for name, (_, use) in (FILES | RUNS).items()}
    write_json(RELEASE_2 / "files.json", entries)


def open_spiel():
    from kiddfly.open_spiel import to_open_spiel

    games = {
        "quedah": kiddfly.load_game(QUEDAH, deck=random_deck(1)),
        "fly_v0": kiddfly.load_game(FLY_V0, players=3),
    }
    contents, entries = {}, {}
    for name, game in games.items():
        state = to_open_spiel(game.new_initial_state())
        for _ in range(70):
            state.apply_action(state.legal_actions()[-1])
        contents[name] = pickle.dumps(state)
        entries[name] = as_v1(uses.open_spiel_state(state))
    write_archive(RELEASE_2 / "open_spiel.tar.xz", contents)
    write_json(RELEASE_2 / "open_spiel.json", entries)


PARTS = {part.__name__: part for part in (first, twins, yardsticks, pickles, files, open_spiel)}
PARTS["manual"] = programs_and_names

if __name__ == "__main__":
    for part in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            PARTS[part]()
