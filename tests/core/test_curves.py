"""`kiddfly plot`, which needs no torch."""

import json
from pathlib import Path

import pytest

from kiddfly.training import plot_runs
from kiddfly.training.curves import curves_of
from kiddfly.training.logs import read_runs


def write_run(folder, points, **settings):
    """Each point is the decisions, the CPU seconds and the share."""
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    rows = [f"{x},{2 * cpu},{cpu},0.5,{share}" for x, cpu, share in points]
    (folder / "log.csv").write_text(
        "\n".join(["decisions,seconds,cpu_seconds,entropy,share/greedy", *rows])
    )
    (folder / "settings.json").write_text(
        json.dumps({"algorithm": "ppo", "seed": 0, "gamma": 1, **settings}), "utf-8"
    )


@pytest.fixture
def plot(command):
    write_run("runs/a", [(5, 30, ""), (10, 60, 0.1), (30, 180, 0.5)])
    write_run("runs/b", [(10, 120, 0.3), (20, 180, 0.4), (40, 240, 0.9)], seed=1, threads=8)
    write_run("runs/c", [(10, 60, 0.2)], algorithm="alphazero", simulations=16)
    return lambda *words, **more: command("plot", *words, **more)


def test_seeds_are_one_method_over_the_range_that_all_cover(plot):
    ppo, alphazero = curves_of(read_runs(["runs", "runs/a"]), "decisions", None)
    assert (ppo.method, ppo.metric, ppo.x.tolist()) == ("ppo", "share/greedy", [10, 20, 30])
    assert ppo.by_seed.ravel() == pytest.approx([0.1, 0.3, 0.5, 0.3, 0.4, 0.65])
    assert (alphazero.method, alphazero.by_seed.tolist()) == ("alphazero", [[0.2]])
    assert "| `share/greedy` | `ppo` | 2 | 0.575 | 0.5 | 0.65 |" in plot("runs", "--markdown")


def test_the_figure_draws_the_mean_and_the_range_against_cpu_minutes(plot):
    (axes,) = plot_runs(["runs/a", "runs/b"], "a.svg", x="cpu").axes
    assert axes.lines[0].get_xydata().ravel() == pytest.approx([2, 0.3, 3, 0.45])
    assert axes.collections[0].get_paths()[0].get_extents().intervaly == pytest.approx([0.3, 0.5])
    assert (axes.get_xlabel(), Path("a.svg").exists()) == ("CPU minutes", True)


@pytest.mark.parametrize(
    ("other_end", "axis", "middle"), [((10, 180), "cpu", 2), ((30, 60), "decisions", 20)]
)
def test_seeds_of_one_budget_at_different_speeds_are_one_point(plot, other_end, axis, middle):
    write_run("runs/a", [(10, 60, 0.1)])
    write_run("runs/b", [(*other_end, 0.3)], seed=1)
    (curve,) = curves_of(read_runs(["runs/a", "runs/b"]), axis, None)
    assert (curve.x.tolist(), curve.by_seed.tolist()) == ([middle], [[0.1], [0.3]])


def test_methods_are_named_by_what_differs_and_names_stay_text(plot):
    write_run("runs/d", [(10, 1, 0.5)], gamma=0.9, **{"from": "/home/me/$\\frac$\x1b.npz"})
    said = plot("runs", "--out", "a.svg", "--metric", "entropy")
    assert ("gamma=0.9" in said, "\x1b" in said, "/home/me" in said) == (True, False, False)
    assert "ppo, gamma=1 (2 seeds)" in Path("a.svg").read_text("utf-8")


def test_a_run_with_nothing_to_draw_is_named_and_groups_can_be_given(plot):
    Path("runs/c/log.csv").write_text("\n")
    write_run("runs/b", [(10, 1, 0.3), (90, 9, 0.3)], seed=1, decisions=90)
    with pytest.warns(UserWarning, match="c is not drawn, as its log has no share/greedy"):
        (mine,) = curves_of(read_runs("runs"), "decisions", None, {"mine": "./runs/[ab]"})
    assert (mine.method, len(mine.by_seed)) == ("mine", 2)
    assert "| `x` | 2 |" in plot("runs/a", "runs/b", "--group", "x=runs/a,runs/b", "--markdown")
    assert "no update yet" in plot("runs/c", status=2)


def test_a_log_that_a_spreadsheet_saved_reads_the_same(plot):
    before, log = plot("runs"), Path("runs/a/log.csv")
    text = log.read_text().replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    log.write_bytes(f"{text}\r\n;;;;\r\n".encode("utf-8-sig"))
    assert plot("runs") == before


def test_it_replaces_only_its_own_plot(plot):
    plot("runs/a")
    write_run("runs/a", [(10, 60, 0.1), (50, 300, 0.9)], minutes=9)
    plot("runs")
    assert "already exists" in plot("runs/c", status=2)
    plot("runs/c", "--force")


@pytest.mark.parametrize(
    ("file", "text", "words", "message"),
    [
        (None, "", ["nowhere"], "not the folder of a run"),
        (None, "", ["--metric", "kl"], "--metric must be one of decisions"),
        (None, "", ["--x", "years"], "--x must be one of decisions, cpu, clock"),
        (None, "", ["--out", "a.doc"], "a plot's file ending"),
        ("a/log.csv", "decisions,share/greedy\n1,0.5", ["--x", "cpu"], "lacks cpu_seconds"),
        ("a/log.csv", "decisions,share/greedy\n1,0.5", [], "at no stage in common"),
        ("a/log.csv", "decisions,kl\n1,x", [], "line 2: could not convert"),
        ("a/log.csv", "decisions,kl\n1,0,5", [], "line 2 has more cells"),
        (None, "", ["--group", "x=elsewhere"], "matches none"),
        ("a/settings.json", "[]", [], "a table of settings"),
        (
            "b/settings.json",
            '{"algorithm": "ppo", "seed": 0, "gamma": 1}',
            [],
            "same settings and seed",
        ),
    ],
)
def test_a_mistake_is_named(file, text, words, message, plot):
    if file:
        Path("runs", file).write_text(text)
    assert message in plot("runs", *words, status=2)
    assert not Path("curves.png").exists()
