"""Stored games are never reused once a policy or a rule has changed."""

import json
import shutil
import sqlite3
import warnings

import numpy as np
import pytest

import kiddfly
from kiddfly.arena import ArenaResult, arena
from kiddfly.core.registry import find_definition, rules_digest
from kiddfly.storage.files import write_atomically
from kiddfly.support.importing import import_object
from kiddfly.support.user_code import UNKNOWN, contents_digest
from tests.core.test_arena import CAPTAIN, first
from tests.helpers import DATA, ROOT, run_python

POLICY = "def policy(batch):\n    return (batch.action_mask * np.arange(1, 55) ** {}).argmax(1)\n"
IMPORTS = "import functools, os, random, threading\nimport numpy as np\nfrom pathlib import Path\n"

# In each, N is the edit. It may be in the module `helper`, in `w.txt` or in the variable TUNING.
POLICIES = {
    "body": "def policy(b): return N",
    "global": "K = {'a': [N]}\ndef policy(b): return K",
    "default": "def policy(b, *, k=N): return k",
    "helper function": "def f(): return N\ndef policy(b): return [f() for _ in b]",
    "helper module": "import helper\ndef policy(b): return helper.value()",
    "import inside": "def policy(b):\n    from helper import value\n    return value()",
    "closure": "policy = (lambda k: lambda b: k)(N)",
    "partial": "policy = functools.partial(lambda k, b: k, N)",
    "decorated": "@functools.cache\ndef policy(b): return N",
    "method": "class P:\n  def k(s): return N\n  def __call__(s, b): return s.k()\npolicy = P()",
    "base": "class B:\n    k = property(lambda s: N)\nclass P(B):\n    __call__ = id\npolicy = P()",
    "weights": "class P:\n  def f(s, b): return s.w\np = P()\np.w = np.ones(9) * N\npolicy = p.f",
    "loaded": "W = np.loadtxt('w.txt')\ndef policy(b): return W",
    "loaded later": "def policy(b): return np.loadtxt(Path(__file__).with_name('w.txt'))",
    "loaded by a method": (
        "class P:\n  def __init__(s, d): s.d = Path(d)\n  def __call__(s, b): return s.w\n"
        "  @functools.cached_property\n  def w(s): return np.loadtxt(s.d / 'v.txt')\n"
        "policy = P('ck')"
    ),
    "loaded with a key like a mode": "def policy(b): return np.load(open('w.txt', 'rb'))['w']",
    "made by a method": (
        "class P:\n  def load(s, d): s.w = np.loadtxt(d)\n  def __call__(s, b): return s.w\n"
        "policy = P()\npolicy.load('w.txt')"
    ),
    "passed on": "import helper\ndef f(h): return h.value()\ndef policy(b): return f(helper)",
    "getattr": "import helper\ndef policy(b): return getattr(helper, 'value')()",
    "variable": "def policy(b): return os.environ['TUNING']",
    "adapter": "from kiddfly.policies import *\npolicy = from_state_function(lambda s: N)",
    "beside a lock, a generator, a set and a log": (
        "lock, rng, names = threading.Lock(), np.random.default_rng(), {'a', 'b', 'c'}\n"
        "def policy(b):\n    open('log.txt', 'a').write(lock, rng, names, b in {'x', 'y'}, N)"
    ),
}


@pytest.mark.parametrize("kind", POLICIES)
def test_a_digest_follows_each_edit_and_nothing_else(kind, edit, tmp_path, monkeypatch):
    def digest(number, remark=""):
        for file in ("w.txt", "ck/v.txt"):
            write_atomically(tmp_path / file, str(number))
        (tmp_path / "log.txt").write_text(remark)
        monkeypatch.setenv("TUNING", str(number))
        source = remark + IMPORTS + POLICIES[kind].replace(" N", f" {number}")
        source = source.replace("[N]", f"[{number}]").replace("=N", f"={number}")
        edit(mine=source.replace("(N)", f"({number})"), helper=f"def value(): return {number}")
        return contents_digest(import_object("mine:policy"))

    monkeypatch.chdir(tmp_path)
    assert UNKNOWN != digest(1) == digest(1, "# a remark\n\n") != digest(2) != UNKNOWN


@pytest.mark.parametrize(
    "body",
    [
        "np.load(open('mine.json').read()), np.load(f'{b}.npy')",
        "__import__('helper').value()",
        "os.popen('engine').read()",
    ],
)
def test_what_cannot_be_followed_is_unknown(body, edit, tmp_path):
    (tmp_path / "mine.json").write_text("{}")
    edit(mine=f"{IMPORTS}def policy(b): return {body}")
    assert contents_digest(import_object("mine:policy")) == UNKNOWN


def test_a_digest_is_the_same_in_every_process(edit, tmp_path):
    sources = {f"p{n}": IMPORTS + "N = 1\n" + source for n, source in enumerate(POLICIES.values())}
    edit(**sources, helper="def value(): return 1")
    for file in ("w.txt", "ck/v.txt"):
        write_atomically(tmp_path / file, "1")
    script = (
        "from kiddfly.support.user_code import contents_digest as digest\n"
        f"print([digest(__import__(name).policy) for name in {list(sources)}])"
    )
    one, two = (run_python("-c", script, cwd=tmp_path, PYTHONHASHSEED=n).stdout for n in "12")
    assert (one, one.count("code:")) == (two, len(sources))


@pytest.mark.parametrize(("name", "flags"), [("arena", []), ("compare", ["--elo", -900, 900])])
def test_an_edited_policy_is_refused_by_name_unless_vouched_for(
    name, flags, command, edit, tmp_path
):
    arguments = [name, CAPTAIN, "random", "mine:policy", "--games", 4, "--out", "l.jsonl", *flags]
    edit(mine=IMPORTS + POLICY.format(1))
    said, stored = command(*arguments), (tmp_path / "l.jsonl").read_bytes()
    edit(mine=f"# only a remark\n{IMPORTS}{POLICY.format(1)}")
    assert command(*arguments) == said
    edit(mine=IMPORTS + POLICY.format(-1.0))
    assert "the policy mine:policy has changed" in command(*arguments, status=2)
    assert (tmp_path / "l.jsonl").read_bytes() == stored
    assert command(*arguments, "--assume-unchanged") == command(*arguments) == said


@pytest.mark.parametrize("kind", ["a connection", "a file that it finds"])
def test_a_policy_whose_contents_cannot_be_known_resumes_only_if_vouched_for(kind, tmp_path):
    database = sqlite3.connect(":memory:")
    policy = {
        "a connection": lambda batch: first(batch) if database else None,
        "a file that it finds": lambda batch: first(batch) if batch else np.load(f"{batch}"),
    }[kind]
    arena(CAPTAIN, ["random", policy], 4, out=(out := tmp_path / "l.jsonl"))
    with pytest.raises(kiddfly.DataFileError, match="its contents cannot be known"):
        arena(CAPTAIN, ["random", policy], 8, out=out)
    assert len(arena(CAPTAIN, ["random", policy], 8, out=out, assume_unchanged=True).games) == 8


@pytest.mark.parametrize(
    ("file", "game_id", "old", "new"),
    [
        ("variants/reroll.py", "reroll_v0", "hand.draw + 1", "6 - hand.draw"),
        ("variants/reroll.py", "reroll_v0", "range(1, 7)", "range(1, 6)"),
        ("variants/used_die.py", "used_die_v0", ": True", ": not is_used"),
        ("pig/pig_game.py", "pig_v0", "+= ", "-= "),
    ],
)
def test_a_games_digest_follows_its_rules(file, game_id, old, new, edit, own_registry):
    def digest(source):
        kiddfly.core.registry._definitions.pop(game_id, None)
        edit(house=source)
        __import__("house")
        return rules_digest(find_definition(game_id))

    source = (ROOT / "examples" / file).read_text()
    assert UNKNOWN != digest(source) == digest(f"# a remark\n{source}")
    assert digest(source.replace(old, new)) not in (digest(source), UNKNOWN)


def test_a_file_played_under_other_rules_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("kiddfly.arena.league.rules_digest", lambda game: "code:1")
    arena(CAPTAIN, ["random", "greedy"], 4, out=(out := tmp_path / "l.jsonl"))
    monkeypatch.setattr("kiddfly.arena.league.rules_digest", lambda game: "code:2")
    with pytest.raises(kiddfly.DataFileError, match="the game loyal_captain_v0 has changed"):
        arena(CAPTAIN, ["random", "greedy"], 4, out=out)


def test_a_run_with_the_default_start_does_not_take_up_one_with_another(tmp_path):
    arena(CAPTAIN, ["random", "greedy"], 4, random_opening=0, out=(out := tmp_path / "l.jsonl"))
    with pytest.raises(kiddfly.DataFileError, match="other openings"):
        arena(CAPTAIN, ["random", "greedy"], 8, out=out)


def test_a_file_with_no_digest_of_the_code_resumes_and_then_has_one(tmp_path):
    out = shutil.copy(DATA / "formats" / "arena_4_python.jsonl", tmp_path)
    pool = (old := ArenaResult.load(out)).pool
    with pytest.warns(UserWarning, match="no digest of the policy first"):
        assert arena(pool, ["random", first], 8, out=out).games[:4] == old.games
    with warnings.catch_warnings(action="error"):
        arena(pool, ["random", first], 8, out=out)
    with pytest.raises(kiddfly.DataFileError, match="first has changed"):
        arena(pool, {"random": "random", "first": lambda batch: first(batch)}, 8, out=out)


def test_the_sample_of_format_5_gains_only_its_seeding(tmp_path):
    ArenaResult.load(sample := DATA / "formats" / "arena_5.jsonl").save(out := tmp_path / "6.jsonl")
    old, new = (list(map(json.loads, file.read_text().splitlines())) for file in (sample, out))
    assert new[0] == old[0] | {"format": 6, "seeds_by_game_index": True}
    assert sorted(new[1:], key=str) == sorted(old[1:], key=str)


def test_the_sample_of_format_6_is_read_and_written_whole(tmp_path):
    result = ArenaResult.load(sample := DATA / "formats" / "arena_6.jsonl")
    result.save(out := tmp_path / "again.jsonl")
    assert [game.outcomes for game in result.games] == [(0.0, 0.0)] * 4
    lines = [list(map(json.loads, file.read_text().splitlines())) for file in (sample, out)]
    assert sorted(lines[0], key=str) == sorted(lines[1], key=str)
