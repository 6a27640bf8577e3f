"""Every output is whole or absent, tells the truth, and replaces no other run's."""

import json
import shutil
import tracemalloc

import numpy as np
import pytest

import kiddfly
from kiddfly import DataFileError, InputError
from kiddfly.arena import ArenaResult, arena
from kiddfly.cli import main
from kiddfly.policies import load_policy, names
from kiddfly.storage.files import save_as_new, sole_writer
from tests.core.test_arena import CAPTAIN, first, last, untimed
from tests.core.test_networks import random_network
from tests.helpers import DATA, run_command


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "retrained",
    [
        lambda old: old.replace(layers=[(weight, bias + 1e-3) for weight, bias in old.layers]),
        lambda old: old.replace(temperature=0),
        lambda old: old.replace(activation="tanh"),
    ],
)
def test_a_changed_weights_file_is_refused_by_name(retrained, tmp_path):
    entrants, out = ["random", str(file := tmp_path / "latest.npz")], tmp_path / "r.jsonl"
    random_network().save(file)
    arena(CAPTAIN, entrants, 4, out=out)
    retrained(random_network()).save(file)
    before = contents(tmp_path)
    with pytest.raises(DataFileError, match=r"the policy \S*latest.npz has changed"):
        arena(CAPTAIN, entrants, 8, out=out)
    assert contents(tmp_path) == before
    random_network(command="saved again").save(file)
    assert untimed(arena(CAPTAIN, entrants, 8, out=out)) == untimed(arena(CAPTAIN, entrants, 8))


def test_a_retrained_baseline_is_refused(tmp_path, monkeypatch):
    arena(CAPTAIN, ["random", "baseline"], 4, out=tmp_path / "r.jsonl")
    monkeypatch.setattr(names, "_baseline", lambda game: random_network())
    with pytest.raises(DataFileError, match="the policy baseline has changed"):
        arena(CAPTAIN, ["random", "baseline"], 8, out=tmp_path / "r.jsonl")


@pytest.mark.parametrize("other", ["mcts:2", first, random_network()], ids=["bot", "code", "net"])
def test_a_name_cannot_pass_to_another_policy(other, tmp_path):
    arena(CAPTAIN, {"a": "random", "b": "greedy"}, 4, out=tmp_path / "r.jsonl")
    with pytest.raises(DataFileError, match="the policy b has changed"):
        arena(CAPTAIN, {"a": "random", "b": other}, 8, out=tmp_path / "r.jsonl")


def test_a_saved_result_keeps_its_digests(tmp_path):
    result = arena(CAPTAIN, {"random": "random", "mine": random_network()}, 4)
    result.save(out := tmp_path / "r.jsonl")
    assert ArenaResult.load(out).summary() == result.summary()
    assert result.summary()["digests"]["mine"].startswith("sha256:")
    with pytest.raises(DataFileError, match="mine has changed"):
        arena(CAPTAIN, {"random": "random", "mine": random_network(temperature=0)}, out=out)


def test_format_1_resumes_with_a_warning_where_it_cannot_know_a_network(tmp_path):
    old = ArenaResult.load(out := shutil.copy(DATA / "formats" / "arena_1.jsonl", tmp_path))
    settings = {"out": out}
    with pytest.warns(UserWarning, match="no digest of the policy greedy"):
        new = arena(old.game, {"random": "random", "greedy": random_network()}, 12, **settings)
    assert (new.games[:8], len(new.games)) == (old.games, 12)
    with pytest.raises(DataFileError, match="greedy has changed"):
        arena(old.game, ["random", "greedy"], 12, **settings)


def test_the_sample_of_format_2_loads_and_its_digest_still_fits():
    result = ArenaResult.load(DATA / "formats" / "arena_2.jsonl")
    network = load_policy(DATA / "formats" / "weights_1.npz", result.game)
    assert (result.policies, len(result.games)) == (("random", "weights_1.npz"), 4)
    assert result.summary()["digests"]["weights_1.npz"] == network.digest()


def meanwhile(interference):
    """A progress function that interferes once, after the first games have been written."""
    pending = [interference]
    return lambda done, total: pending and pending.pop()()


def test_a_second_arena_cannot_write_a_file_even_once_it_is_deleted(tmp_path):
    out = tmp_path / "r.jsonl"

    def interfere():
        out.unlink()
        done = run_command("arena", CAPTAIN, "greedy", "random", "--games", 4, "--out", out)
        assert (done.returncode, out.exists()) == (2, False)
        assert "another run is writing there" in done.stderr

    with pytest.warns(UserWarning, match="the games now go to .*r-1.jsonl"):
        result = arena(CAPTAIN, ["random", "greedy"], 96, out=out, progress=meanwhile(interfere))
    assert [file.name for file in tmp_path.iterdir()] == ["r-1.jsonl"]
    assert ArenaResult.load(tmp_path / "r-1.jsonl").games == result.games


@pytest.mark.parametrize("replace", [shutil.copy, shutil.move])
def test_games_are_never_added_under_another_arenas_header(replace, tmp_path):
    out, other = tmp_path / "r.jsonl", tmp_path / "other.jsonl"
    theirs = arena(CAPTAIN, ["greedy", "random"], 4, out=other)
    with pytest.warns(UserWarning, match="was removed or changed"):
        ours = arena(
            CAPTAIN,
            ["random", "greedy"],
            96,
            out=out,
            progress=meanwhile(lambda: replace(other, out)),
        )
    assert ArenaResult.load(out).games == theirs.games
    assert ArenaResult.load(tmp_path / "r-1.jsonl").games == ours.games


def test_a_result_is_not_saved_over_a_running_arenas_file(tmp_path):
    out, other = tmp_path / "r.jsonl", arena(CAPTAIN, ["greedy", "random"], 4)

    def interfere():
        with pytest.raises(DataFileError, match="another run is writing"):
            other.save(out)

    result = arena(CAPTAIN, ["random", "greedy"], 64, out=out, progress=meanwhile(interfere))
    assert ArenaResult.load(out).games == result.games


@pytest.mark.parametrize("resumed", ["an empty file", "a header", "its own games", "other dice"])
def test_another_arenas_records_stay_whatever_is_resumed(resumed, tmp_path):
    records, out = tmp_path / "records", tmp_path / "r.jsonl"
    entrants = ["random", first] if resumed == "other dice" else [last, first]
    arena(CAPTAIN, ["random", first], 4, seed=1, records=records)
    arena(CAPTAIN, entrants, 4, out=out)
    lines = out.read_text().splitlines(keepends=True)
    out.write_text("".join(lines[: {"an empty file": 0, "a header": 1}.get(resumed)]))
    before = contents(tmp_path)
    with pytest.raises(InputError, match="already holds an arena's records"):
        arena(CAPTAIN, entrants, 8, out=out, records=records)
    assert contents(tmp_path) == before


def test_an_arena_goes_on_with_its_own_records_after_a_crash(tmp_path):
    settings = {"out": tmp_path / "r.jsonl", "records": tmp_path / "records", "random_opening": 2}
    arena("quedah_merchant_v0", ["random", first], 6, **settings)
    settings["out"].write_text("".join(settings["out"].read_text().splitlines(keepends=True)[:4]))
    before = contents(settings["records"])
    arena("quedah_merchant_v0", ["random", first], 8, **settings)
    assert before.items() < contents(settings["records"]).items()
    assert len(contents(settings["records"])) == 8


def test_a_plot_that_fails_leaves_the_old_one(tmp_path, monkeypatch):
    result = arena(CAPTAIN, ["random", first], 4)
    (file := tmp_path / "elo.pgf").write_text("the old plot")
    monkeypatch.setenv("PATH", str(tmp_path))  # so that no LaTeX is found
    with pytest.raises(DataFileError, match=r"elo\.pgf: cannot be drawn"):
        result.plot(file)
    assert contents(tmp_path) == {file: b"the old plot"}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--plot a.pgf", "cannot be drawn"),
        ("--plot a.png --out a.png", "would replace the results"),
    ],
)
def test_a_plot_that_cannot_be_made_is_refused_before_any_game(flags, complaint, tmp_path):
    arguments = f"arena {CAPTAIN} random greedy --games 100000000 {flags}".split()
    done = run_command(*arguments, cwd=tmp_path, PATH=str(tmp_path))
    assert (done.returncode, contents(tmp_path)) == (2, {})
    assert complaint in done.stderr


def test_the_fuzzer_keeps_the_record_of_another_failure(tmp_path):
    (tmp_path / "mine.py").write_text("def calm(state):\n    return max(state.scores()) < 2\n")
    out = shutil.copy(sample := DATA / "formats" / "kidd_record_1.json", tmp_path / "bug.json")
    flags = ("--invariant", "mine:calm", "--out", "bug.json", "--json", "--checked")
    report = json.loads(run_command("fuzz", CAPTAIN, *flags, cwd=tmp_path).stdout)
    assert (report["failure"]["record"], out.read_bytes()) == ("bug-1.json", sample.read_bytes())
    assert max(kiddfly.GameRecord.load(tmp_path / "bug-1.json").final_state().scores()) == 2


def test_two_sittings_cannot_share_a_file(tmp_path):
    with sole_writer(file := tmp_path / "game.json"):
        done = run_command("play", CAPTAIN, "--against", "random", "--save", file)
    assert (done.returncode, contents(tmp_path)) == (2, {})
    assert "another run is writing" in done.stderr


def test_a_new_name_is_not_one_that_another_run_takes_meanwhile(tmp_path):
    def save(draft):
        (tmp_path / "a-1.txt").write_text("theirs")
        draft.write_text("ours")

    assert save_as_new(save, tmp_path / "a.txt") == tmp_path / "a-2.txt"
    assert sorted(contents(tmp_path).values()) == [b"ours", b"theirs"]


def test_a_small_file_takes_little_memory_to_read():
    ArenaResult.load(file := DATA / "formats" / "arena_1.jsonl")
    tracemalloc.start()
    try:
        ArenaResult.load(file)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_a_lack_of_memory_is_named(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["kiddfly", "rollout", CAPTAIN, "--games", str(10**12)])
    monkeypatch.setattr(np, "zeros", lambda *_, **__: bytearray(2**62))
    with pytest.raises(SystemExit, match="2"):
        main()
    assert "not enough memory" in capsys.readouterr().err
