"""Results as text, as a notebook's table and as rows."""

import sys

import pytest

import kiddfly
from kiddfly.arena import compare
from kiddfly.support.tables import MOST_ROWS_SHOWN, Tabular
from tests.arena.made_up import CAPTAIN, made_up


class Listing(Tabular):
    def __init__(self, *rows):
        self._rows = list(rows)

    def rows(self):
        return self._rows


def test_a_repr_is_a_heading_over_aligned_rows():
    listing = Listing({"name": "a", "score": 0.5, "games": 3}, {"name": "longer", "score": None})
    assert repr(listing).splitlines() == [
        "Listing",
        "name    score  games",
        "a       0.500  3",
        "longer",
    ]
    assert repr(Listing()) == "Listing"


def test_users_text_stays_text():
    listing = Listing({"<b>": "<script>\x1b[2J\n"})
    assert "<th>&lt;b&gt;</th>" in listing._repr_html_()
    assert "<script>" not in listing._repr_html_()
    assert repr(listing).splitlines()[-1] == r"<script>\x1b[2J\n"


def test_long_tables_and_cells_are_cut_short():
    listing = Listing(*[{"text": "x" * 1000}] * (MOST_ROWS_SHOWN + 5))
    lines = repr(listing).splitlines()
    assert (len(lines), lines[-1]) == (MOST_ROWS_SHOWN + 3, "(5 more)")
    assert lines[2] == "x" * 57 + "..."
    assert listing._repr_html_().count("<tr>") == MOST_ROWS_SHOWN + 2


def assert_plain(rows):
    kinds = {type(value) for row in rows for value in row.values()}
    assert kinds <= {str, int, float, bool, type(None)}


def test_an_arenas_repr_is_its_tallies_and_needs_no_scipy_or_whole_deal(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    result = made_up(["<a>", "b", "idle"], {(0, 1): [0]})
    assert repr(result).splitlines() == [
        f"ArenaResult of 2 games of {CAPTAIN}",
        "policy  wins  draws  losses  truncations",
        "b       2     0      0       0",
        "<a>     0     0      2       0",
        "idle    0     0      0       0",
    ]
    assert "<td>&lt;a&gt;</td>" in result._repr_html_()
    assert [row["policy"] for row in result.rows()] == ["b", "<a>", "idle"]
    assert repr(made_up("ab", {})).startswith("ArenaResult of 0 games")


def test_an_arenas_rows_are_its_standings_and_its_games():
    result = made_up(["a", "b", "idle"], {(0, 1): [0, 0, 0.5, 1]})
    best, anchor, unrated = result.rows()
    assert (best["policy"], best["wins"], anchor["elo"], "elo" in unrated) == ("b", 5, 0, False)
    assert (best["elo"], best["elo_low"], best["elo_high"]) == result.ratings()["b"]
    assert best["mean_return"] == 0.25
    games = result.game_rows()
    assert [game["deal"] for game in games] == [0, 0, 1, 1, 2, 2, 3, 3]
    assert games[1].items() >= {"policy_0": "b", "policy_1": "a", "returns_0": 1}.items()
    assert_plain([best, *games])
    assert repr(result.pairing("b", "a")).startswith("Pairing(share=0.625 [0.")


def test_a_comparison_is_one_row():
    test = compare(CAPTAIN, "greedy", "random", elo=(0, 200))
    [row] = test.rows()
    assert (row["verdict"], row["games"], row["elo_low"]) == ("stronger", test.games, test.elo.low)
    assert repr(test).splitlines()[2].split()[:3] == ["greedy", "random", "stronger"]
    assert_plain([row])


@pytest.mark.parametrize("games", [1, 30])
def test_rollouts_show_their_balance_and_have_a_row_for_each_game(games):
    result = kiddfly.rollouts(CAPTAIN, games, dataset=True, final_states=True)
    rows, figures = result.rows(), result.balance().rows()
    assert [row["ending"] for row in rows] == [state.ending() for state in result.final_states]
    assert [[row["returns_0"], row["returns_1"]] for row in rows] == result.returns.tolist()
    assert figures[0] == {"figure": "win_share_0", **result.balance().win_share[0]._asdict()}
    assert repr(result).splitlines()[1:] == repr(result.balance()).splitlines()[1:]
    assert f"of {result.decisions.sum():,} decisions in {games} games" in repr(result.dataset)
    assert_plain([*rows, *figures])
