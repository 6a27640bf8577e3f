import gc
import re
import signal
import sys
import warnings

import pytest
from hypothesis import HealthCheck, settings

import kiddfly
from kiddfly.cli import main
from tests.helpers import SETUPS, setup_id

# Seeded, and with no deadline because a first example may wait for the compiler.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Compiling makes millions of objects that stay, which the collector would scan again and again.
gc.set_threshold(100_000)


@pytest.fixture(params=SETUPS, ids=setup_id)
def game(request):
    """Each game at each player count."""
    game_id, options = request.param
    return kiddfly.load_game(game_id, **options)


@pytest.fixture
def own_registry(monkeypatch):
    """Games that the test registers are forgotten after it."""
    kiddfly.list_games()
    monkeypatch.setattr(
        kiddfly.core.registry, "_definitions", dict(kiddfly.core.registry._definitions)
    )


@pytest.fixture
def heeds_ctrl_c():
    """A process that was started in the background ignores Ctrl-C, and so do its children."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    # Hypothesis times each collection in a callback, where Python would drop a KeyboardInterrupt.
    callbacks, gc.callbacks[:] = gc.callbacks[:], []
    yield
    gc.callbacks[:] = callbacks
    signal.signal(signal.SIGINT, earlier)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep a game's tests on one worker, so that two do not compile the same kernels at once."""
    for item in items:
        name = item.nodeid.replace("kiddfly", "").lower()
        if found := re.search("solo", name) or re.search("fly|quedah|madagascar", name):
            item.add_marker(pytest.mark.xdist_group(found[0]))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in an empty folder. It returns the output, or the error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["kiddfly", *map(str, arguments)])
        with pytest.raises(SystemExit) as finished:
            main()
        printed = capsys.readouterr()
        assert finished.value.code == status, printed.err
        return printed.err if status in (2, 130) else printed.out

    return run


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Write modules in the test's folder, and forget all of those, as a new process would."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def write(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
        for file in tmp_path.glob("*.py"):
            sys.modules.pop(file.stem, None)

    yield write
    write()
