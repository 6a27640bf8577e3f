"""A command replaces only its own output, leaves no litter, and shares no folder's name."""

import errno
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import kiddfly
from kiddfly.arena import PolicyError, arena
from kiddfly.storage.files import sole_writer, write_atomically
from kiddfly.support.sharing import file_label, file_labels, shared_command, without_folders
from tests.core.test_networks import random_network
from tests.core.test_outputs import contents
from tests.helpers import play

CAPTAIN = "loyal_captain_v0"
ARENA = f"arena {CAPTAIN} random greedy --games 4 --plot"
GRADE = f"grade {CAPTAIN} -o tokens=1 random --positions 9 --plot"
# Each job, and another that would write a file of the same kind.
JOBS = {
    "a.html": ("replay one.json --html", "replay other.json --html"),
    "a.gif": ("replay one.json --gif", "replay other.json --gif"),
    "a.png": (ARENA, ARENA.replace("greedy", "mcts:1")),
    "a.svg": (GRADE, GRADE.replace("random", "greedy")),
    "a.npz": (f"solve {CAPTAIN} -o tokens=1 --out", "solve madagascar_v0 -o tokens=1 --out"),
}
NEW_ONLY = {
    "d.npz": f"rollout {CAPTAIN} --games 2 --dataset",
    "f.txt": f"rollout {CAPTAIN} --games 2 --final-states",
    "g.json": f"play {CAPTAIN} --against random --save",
}
COMMANDS = {file: job for file, (job, _) in JOBS.items()} | NEW_ONLY


def save_record(file, *moves, note=""):
    state = start = kiddfly.load_game(CAPTAIN).new_initial_state()
    actions = []
    for move in moves:
        actions.append(state.string_to_action(move))
        state = play(state, move)
    kiddfly.GameRecord.from_actions(start, actions, note).save(file)


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    save_record(tmp_path / "one.json", "+A")
    save_record(tmp_path / "other.json", "+B")


@pytest.mark.parametrize("file", COMMANDS)
def test_a_users_file_is_replaced_only_by_force(file, command, tmp_path):
    (tmp_path / file).write_text("mine")
    before = contents(tmp_path)
    assert "--force" in command(*COMMANDS[file].split(), file, status=2)
    assert contents(tmp_path) == before
    command(*COMMANDS[file].split(), file, "--force")
    assert contents(tmp_path).keys() == before.keys()
    assert (tmp_path / file).read_bytes() != b"mine"


@pytest.mark.parametrize("file", JOBS)
def test_a_job_replaces_its_own_file_and_no_other_jobs(file, command):
    own, other = (job.split() for job in JOBS[file])
    command(*own, file)
    command(*own, file)
    assert f"{file} already exists" in command(*other, file, status=2)


@pytest.mark.parametrize("ending", ["pdf", "eps", "jpg", "tif", "webp"])
def test_a_plot_of_any_usual_kind_is_known_again(ending, command):
    for _ in range(2):
        command(*ARENA.split(), f"a.{ending}")
    assert ending in ("pdf", "eps") or Image.open(f"a.{ending}").width > 100


def test_a_game_that_went_on_and_a_league_that_grew_are_the_same_job(command):
    command("replay", "one.json", "--html", "a.html")
    save_record("one.json", "+A", "+C")
    command("replay", "one.json", "--html", "a.html")
    league = ["--games", 4, "--out", "l.jsonl", "--plot", "a.png"]
    command("arena", CAPTAIN, "random", "mcts:2", *league)
    command("arena", CAPTAIN, "random", "--gauntlet", "mcts:3", *league)


@pytest.mark.parametrize("file", COMMANDS)
def test_a_file_that_cannot_be_written_is_refused_before_the_work(file, command, monkeypatch):
    for work in ("arena.arena", "grade.grade", "solve.solve", "rollout.rollouts", "replay._frames"):
        monkeypatch.setattr(f"kiddfly.cli.{work}", None)
    monkeypatch.setattr("kiddfly.cli.replay.replay_page", None)
    os.mkdir(file)
    for path in (f"one.json/{file}", file):
        assert "cannot be written" in command(*COMMANDS[file].split(), path, status=2)


def test_a_file_is_saved_on_a_disk_that_has_no_locks(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    write_atomically(file := tmp_path / "out" / "a", "saved")
    assert contents(file.parent) == {file: b"saved"}


def test_a_plot_of_another_file_of_that_name_or_another_seed_is_another_jobs(command):
    for folder in "ab":
        random_network().save(f"{folder}/network.npz")
    flags = ["--games", 4, "--plot", "a.svg"]
    said = command("arena", CAPTAIN, "random", "a/network.npz", *flags, "--markdown")
    assert ("`network.npz`" in said, "a/" in said) == (True, False)
    for others in (["b/network.npz"], ["a/network.npz", "--seed", 1]):
        assert "--force" in command("arena", CAPTAIN, "random", *others, *flags, status=2)


def test_a_users_own_lock_files_stay(tmp_path):
    (folder := tmp_path / "records").mkdir()
    for file in (folder / ".lock", tmp_path / ".l.jsonl.lock", tmp_path / ".kiddfly-mine.lock"):
        file.write_text("mine")
    before = contents(tmp_path)
    arena(CAPTAIN, ["random", "greedy"], 4, out=tmp_path / "l.jsonl", records=folder)
    assert before.items() < contents(tmp_path).items()


def test_what_a_killed_writer_left_goes_and_a_live_writers_draft_stays(tmp_path):
    script = (
        "from kiddfly.storage.files import write_atomically\n"
        "write_atomically('out/a', (print(flush=True) or input() for _ in 'x'))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as writer:
        writer.stdout.readline()
        write_atomically(tmp_path / "out" / "b", "other")
        assert len(list(tmp_path.glob("out/*.tmp"))) == 1
        writer.kill()
    with sole_writer(tmp_path / "out" / "c"):
        pass
    assert os.listdir(tmp_path / "out") == ["b"]


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("against /home/a b/x.npz and guided:9:~/runs/y.npz", "against x.npz and guided:9:y.npz"),
        ('File "C:\\Users\\Jo Doe\\house.py", line 3', 'File "house.py", line 3'),
        ("OSError('D:\\\\secret\\\\w.pt') in ../runs/a/n.npz", "OSError('w.pt') in n.npz"),
        ("file:///home/al/x.npz, /home/o'brien/v1.2 final/y.npz", "x.npz, y.npz"),
        ("50/50, and/or 1 / 2 </b> https://example.org/a/b.html", None),
    ],
)
def test_paths_in_free_text_lose_their_folders(text, shared):
    assert without_folders(text) == (shared or text)


def test_labels_and_commands_keep_all_but_folders():
    names = ["my runs/a/n.npz", "C:\\b\\n.npz", "guided:8:/c/n.npz", "lr=1/2", "mine:policy"]
    assert [*file_labels(names).values()] == ["n.npz", "n.npz#2", "guided:8:n.npz", *names[3:]]
    assert file_label("~/solved") == "solved"
    given = "python examples/train_ppo.py g --out=/a && kiddfly train g -o 'deck=/a b/d.toml'"
    given += " --from r/n.npz --out r/s --pool decks --set gamma=1 && kiddfly train g --pool 0..9"
    assert shared_command(given) == (
        "python examples/train_ppo.py g && kiddfly train g -o deck=d.toml --from n.npz "
        "--pool FOLDER --set gamma=1 && kiddfly train g --pool 0..9"
    )


def test_no_file_to_be_shared_names_a_folder(command, tmp_path):
    random_network().save(mine := tmp_path / "secret place" / "mine.npz")
    save_record("old.json", "+A", note=f"A person in seat 0 against {mine.relative_to(tmp_path)}")
    command("play", CAPTAIN, "--against", mine, "--seat", 1, "--save", "out/g.json")
    assert "give --against mine.npz" in command("play", "--resume", "out/g.json", status=2)
    command("play", "--resume", "out/g.json", "--against", mine)
    command("replay", "old.json", "--html", "out/a.html", "--analyse", mine)
    command(
        "arena", CAPTAIN, mine, "mcts:1", "--games", 4, "--records", "out", "--plot", "out/a.svg"
    )
    command(*GRADE.replace("random", "").split(), "out/b.svg", mine)
    command("rollout", CAPTAIN, "--policy", mine, "--games", 1, "--dataset", "d.npz")
    with pytest.raises(PolicyError) as failure:
        arena(CAPTAIN, ["random", lambda batch: int(str(mine))], 4)
    texts = [str(np.load("d.npz")["about"]), json.dumps(failure.value.record.to_data())]
    for text in texts + [data.decode() for data in contents(tmp_path / "out").values()]:
        assert ("mine.npz" in text, "secret" in text, tmp_path.name in text) == (True, False, False)


def test_the_terminal_saves_each_of_the_bots_moves(command, edit, tmp_path):
    edit(
        spy="import json\nseen = []\ndef policy(batch):\n"
        "    seen.append(json.load(open('g.json'))['step_count'])\n"
        "    return batch.action_mask.argmax(1)"
    )
    command(
        "play",
        "madagascar_v0",
        "-o",
        "players=3",
        "--seat",
        2,
        "--against",
        "spy:policy",
        "--save",
        "g.json",
    )
    assert sys.modules["spy"].seen == [0, 1]
