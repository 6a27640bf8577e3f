"""The disk cache of compiled code, as separate processes meet it."""

import json
import os
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import pytest

import kiddfly
from kiddfly.compiler.numba_internals import note_use
from kiddfly.engine.kernels import Integers, kernel
from tests.helpers import ROOT, run_python

# `compiled` gathers the name of each function that numba compiles; a cache hit adds nothing.
PRELUDE = """
import json
from numba.core import event

compiled = []

class Listener(event.Listener):
    def on_start(self, compilation):
        compiled.append(compilation.data["dispatcher"].py_func.__qualname__)

    def on_end(self, compilation):
        pass

event.register("numba:compile", Listener())

import kiddfly

def start(game_id="loyal_captain_v0"):
    return kiddfly.load_game(game_id).new_initial_state()

def report(value):
    print(json.dumps([value, compiled]))
"""

CAPTAIN_START = "loyal_captain_v0 p0=- p1=- reserve=7,7 turns=0 player=0 phase=turn"
STARTS = {
    "loyal_captain_v0": CAPTAIN_START,
    "quedah_merchant_v0": "quedah_merchant_v0 p0=- p1=- reserve=7,7 turns=0 player=0 phase=place",
    "madagascar_v0": "madagascar_v0 p0=- p1=- reserve=7,7 turns=0 player=0 phase=place",
}


class Install:
    """A scratch copy of the packages, with a cache of its own, that no other edit can reach."""

    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache"
        self.environment = {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(self.cache)}
        for package in ("kiddfly", "kidd_envs"):
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / package, folder / package, ignore=ignore)

    def script(self, code):
        path = self.folder / "script.py"
        path.write_text(PRELUDE + code, "utf-8")
        return path

    def run(self, code="report(start().to_text())", **environment):
        """What the code reports, and the functions that were compiled for it."""
        done = run_python(self.script(code), cwd=self.folder, **self.environment | environment)
        assert (done.returncode, done.stderr) == (0, "")
        return tuple(json.loads(done.stdout))

    def append(self, file, code):
        with open(self.folder / file, "a", encoding="utf-8") as source:
            source.write(code)

    def cached_kernels(self):
        return sorted(path.name for path in self.cache.rglob("*.nbi"))


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """An install that has made Loyal Captain's first position once."""
    install = Install(tmp_path_factory.mktemp("warm"))
    text, compiled = install.run(PYTHONHASHSEED="1")
    assert text == CAPTAIN_START
    assert compiled
    return install


def test_importing_and_loading_games_compiles_nothing(install):
    code = """
import kidd_envs, kiddfly.cli
for game_id in kiddfly.list_games():
    kiddfly.load_game(game_id)
report(kiddfly.__file__)
"""
    assert install.run(code) == (str(install.folder / "kiddfly" / "__init__.py"), [])
    assert install.cached_kernels() == []


def test_a_game_compiles_only_what_is_used(warm):
    [only] = warm.cached_kernels()
    assert "reset_loyal_captain_v0" in only


def test_a_second_run_compiles_nothing_whatever_its_hash_seed(warm):
    assert warm.run(PYTHONHASHSEED="2") == (CAPTAIN_START, [])


def test_a_spawned_child_compiles_nothing(warm):
    code = """
import multiprocessing

def child():
    report(start().to_text())

if __name__ == "__main__":
    process = multiprocessing.get_context("spawn").Process(target=child)
    process.start()
    process.join()
"""
    assert warm.run(code) == (CAPTAIN_START, [])


def test_an_edit_to_a_callee_or_a_constant_in_another_file_takes_effect(install):
    # The kernel is in kiddfly, and reaches `fill_reserves` through Loyal Captain's own file.
    rules = "kidd_envs/rules/common.py"
    assert install.run()[0] == CAPTAIN_START
    install.append(
        rules,
        """
HANDICAP = 1

@compiled
def reset(state, table):
    state.reserve[0] = table.tokens_each - HANDICAP
    state.reserve[1] = table.tokens_each
""",
    )
    assert "reserve=6,7" in install.run()[0]
    install.append(rules, "HANDICAP = 2\n")
    assert "reserve=5,7" in install.run()[0]


@pytest.mark.slow
def test_an_edit_to_an_llvm_form_is_compiled_afresh(install):
    install.run()
    install.append("kiddfly/compiler/llvm_forms.py", "EDITED = True\n")
    text, compiled = install.run()
    assert text == CAPTAIN_START
    assert compiled


@pytest.mark.slow
def test_unoptimised_code_is_kept_apart(install):
    install.run(NUMBA_OPT="0")
    assert install.run()[1]
    assert install.run(NUMBA_OPT="0")[1] == install.run(NUMBA_NUM_THREADS="1")[1] == []


def test_running_without_the_compiler_compiles_nothing(warm):
    assert warm.run(NUMBA_DISABLE_JIT="1") == (warm.run()[0], [])


@pytest.mark.slow
def test_processes_that_compile_at_once_leave_a_cache_that_one_process_can_load(install):
    script = install.script("""
import sys
game = kiddfly.load_game(sys.argv[1])
print("ready", flush=True)
sys.stdin.read()
print(game.new_initial_state().to_text())
""")
    racers = [*STARTS, "loyal_captain_v0"]
    processes = [
        subprocess.Popen(
            [sys.executable, script, game_id],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | install.environment,
        )
        for game_id in racers
    ]
    greetings = [process.stdout.readline() for process in processes]
    for process in processes:
        process.stdin.close()
    texts = []
    for process in processes:
        with process:
            texts.append(process.stdout.read().strip())
    assert greetings == ["ready\n"] * len(racers)
    assert texts == [STARTS[game_id] for game_id in racers]
    code = f"report([start(game_id).to_text() for game_id in {list(STARTS)}])"
    assert install.run(code) == (list(STARTS.values()), [])


USE_SMALL_KERNELS = """
state = start()
report([state.to_text(), state.current_player(), state.is_truncated(), state.scores()])
"""


@pytest.mark.slow
def test_damaged_cache_files_heal(install):
    expected = [CAPTAIN_START, 0, False, [0, 0]]
    assert install.run(USE_SMALL_KERNELS)[0] == expected
    indexes = sorted(install.cache.rglob("*.nbi"))
    codes = sorted(install.cache.rglob("*.nbc"))
    indexes[0].write_bytes(b"")
    indexes[1].write_bytes(bytes(indexes[1].stat().st_size))
    codes[2].write_bytes(codes[2].read_bytes()[:500])
    codes[3].unlink()
    value, compiled = install.run(USE_SMALL_KERNELS)
    assert value == expected
    assert compiled
    assert install.run(USE_SMALL_KERNELS) == (expected, [])


@pytest.mark.slow
def test_a_cache_index_with_a_wrong_byte_heals(install):
    install.run()
    [file] = install.cache.rglob("*.nbi")
    file.write_bytes(file.read_bytes().replace(b"numba.core", b"numba.c\xffre", 1))
    text, compiled = install.run()
    assert text == CAPTAIN_START
    assert compiled


def test_it_works_with_no_writable_folder(install):
    # Permissions do not stop root, but nobody can make a folder where a file is.
    for package in install.folder.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    install.cache.touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], str(install.cache))
    assert install.run(**nowhere)[0] == CAPTAIN_START
    assert list(install.folder.rglob("*.nb[ic]")) == []


def sum_in_place(numbers: Integers):
    return numbers[0] + numbers[1]


def sum_in_a_new_array(numbers: Integers):
    total = np.zeros(1, np.int64)
    total[0] = numbers[0] + numbers[1]
    return total[0]


def test_a_kernel_that_allocates_is_refused():
    rules = kiddfly.load_game("loyal_captain_v0").rules
    assert kernel(rules, sum_in_place)(np.array([2, 3], np.int64)) == 5
    with pytest.raises(kiddfly.InputError, match="cannot make a list, a dict or an array"):
        kernel(rules, sum_in_a_new_array)


@pytest.mark.slow
def test_an_edit_behind_one_of_numbas_own_helpers_takes_effect(tmp_path):
    (tmp_path / "helper.py").write_text(
        "import bonus, numba.extending\n"
        "@numba.extending.register_jitable\n"
        "def get():\n    return bonus.VALUE\n"
    )
    (tmp_path / "main.py").write_text(
        "import helper, kiddfly\n"
        "from kiddfly.engine.kernels import kernel\n"
        "def get():\n    return helper.get()\n"
        "print(kernel(kiddfly.load_game('loyal_captain_v0').rules, get)())\n"
    )
    for value in (1, 22):
        (tmp_path / "bonus.py").write_text(f"VALUE = {value}")
        assert run_python("main.py", cwd=tmp_path).stdout == f"{value}\n"


def run_compiled(source, **values):
    """Compile `source`, an expression, with these globals."""
    scope = {"__name__": __name__, **values}
    exec(compile(f"def answer():\n    return {source}", __file__, "exec"), scope)
    return kernel(kiddfly.load_game("loyal_captain_v0").rules, scope["answer"])()


def costs(*names):
    return NamedTuple("Costs", [(name, int) for name in names])


@pytest.mark.parametrize(
    ("source", "one", "two"),
    [
        ("VALUE.low", costs("low", "high")(1, 2), costs("high", "low")(1, 2)),
        ("VALUE(1, 2).low", costs("low", "high"), costs("high", "low")),
        ("VALUE[0].low", (costs("low", "high")(1, 2),), (costs("high", "low")(1, 2),)),
        ("VALUE[2500]", np.ones(5000, int), np.where(np.arange(5000) == 2500, 2, 1)),
        ("VALUE[1]", np.array([0, 1, 2, 0], "i1"), np.array([0, 1, 2, 0], "i1").view("<i2")),
    ],
    ids=["fields", "a class's fields", "nested fields", "a long array's middle", "a dtype"],
)
def test_values_that_look_alike_are_told_apart(source, one, two):
    assert [run_compiled(source, VALUE=value) for value in (one, two)] == [1, 2]


def test_a_value_that_no_digest_covers_is_refused_by_name():
    with pytest.raises(kiddfly.InputError, match="uses PRICES, a dict, whose changes"):
        run_compiled("PRICES[1]", PRICES={1: 2})


def test_a_new_kernel_prunes_its_oldest_versions_and_all_that_are_long_unused(warm, tmp_path):
    [real] = warm.cached_kernels()
    digest = real.rpartition("-")[0][-20:]

    def entry(name, days_ago):
        for file in (tmp_path / name, tmp_path / name.replace(".nbi", ".1.nbc")):
            file.touch()
            os.utime(file, (time.time() - days_ago * 86_400,) * 2)
        return name

    versions = [entry(real.replace(digest, f"{age:020}"), age) for age in range(1, 11)]
    recent, _ = (entry(real.replace("captain", f"mate{age}"), age) for age in (29, 31))
    not_ours = entry("other.function-1.py311.nbi", 400)
    note_use(tmp_path, versions[9].partition(".")[2].partition("-")[0], is_new=True)
    kept = [*versions[:7], versions[9], recent, not_ours]
    assert sorted(file.name for file in tmp_path.glob("*.nbi")) == sorted(kept)
    assert len(list(tmp_path.glob("*.nbc"))) == len(kept)


SHARED_STATE = """
import gc, signal, sys, warnings
import numba

def shared():
    found = {name: getattr(numba.config, name) for name in dir(numba.config) if name.isupper()}
    for name, module in modules.items():
        for key, value in list(vars(module).items()):
            if isinstance(value, type):
                found |= {(name, key, k): v for k, v in vars(value).items() if callable(v)}
            if callable(value):
                found[name, key] = value
    listeners = sum(map(len, numba.core.event._registered.values()))
    process = gc.isenabled(), signal.getsignal(signal.SIGINT), listeners
    return {**found, "process": process}

def answer():
    return 0

numba.njit(answer)()  # numba finishes setting itself up
modules = {n: m for n, m in sys.modules.items() if n.startswith(("numba", "llvmlite"))}
before = shared()
import kiddfly
filters = list(warnings.filters)  # other packages add theirs as they are imported
kiddfly.load_game("loyal_captain_v0").new_initial_state()
after = shared()
print([key for key in before if after.get(key) != before[key]], warnings.filters == filters)
print(sorted(k for k, v in after.items() if "kiddfly" in str(getattr(v, "__module__", ""))))
"""


def test_compiling_leaves_numba_and_the_process_as_they_were(tmp_path):
    (script := tmp_path / "script.py").write_text(SHARED_STATE)
    done = run_python(script, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert list(tmp_path.rglob("*.nbi")), done.stderr
    assert done.stdout == "[] True\n[]\n"
