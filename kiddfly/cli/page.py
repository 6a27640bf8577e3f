"""Text and tables, for a terminal or as Markdown."""

import re
from collections.abc import Iterable

from kiddfly.cli.common import print_table, say
from kiddfly.support.sharing import file_labels
from kiddfly.support.text import printable


class Page:
    def __init__(self, markdown: bool, policies: Iterable[str] = ()) -> None:
        self._labels = file_labels(policies) if markdown else {}  # which is made to be shared
        self._markdown, self._is_blank = markdown, True

    def name(self, text: object) -> str:
        """A user's text, which Markdown must show as it is."""
        shown = printable(self._labels.get(str(text), str(text)))
        if not self._markdown:
            return shown
        longest = max(map(len, re.findall("`+", shown)), default=0)
        fence, space = "`" * (longest + 1), " " * bool(longest)
        return f"{fence}{space}{shown}{space}{fence}"

    def text(self, *lines: str) -> None:
        self._begin_block()
        say(*lines)

    def table(self, headings: list[str], rows: list[list[str]]) -> None:
        if not rows:
            return
        self._begin_block()
        if not self._markdown:
            print_table(headings, rows)
            return
        for row in [headings, ["---"] * len(headings), *rows]:
            say("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |")

    def _begin_block(self) -> None:
        if not self._is_blank:
            say()
        self._is_blank = False
