"""Results as text, as a notebook's table and as rows."""

from kiddfly.support.tables import MOST_ROWS_SHOWN, Tabular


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
