"""The tables in docs/ that come from the code. `python -m tests.doc_tables` rewrites them."""

import inspect
import itertools
import re

import kiddfly
from kiddfly.core.options import default_in_words
from tests.helpers import ROOT

MARKED = re.compile(r"(<!-- (\w+) of (\w+_v\d+) -->\n).*?(<!-- end -->)", re.DOTALL)


def observation(game):
    yield "| Part | Indices | Shape | Highest | Meaning |\n|---|---|---|---|---|"
    for part in game.rules.observation:
        where = game.observation_parts[part.name]
        shape = " x ".join(map(str, part.shape))
        indices = f"{where.start}:{where.stop}"
        yield f"| `{part.name}` | {indices} | {shape} | {part.high} | {part.meaning} |"


def options(game):
    yield "| Option | Default | Values |\n|---|---|---|"
    for name, option in game.definition.valid_options.items():
        yield f"| `{name}` | {default_in_words(option)} | {option.describe()} |"


def actions(game):
    """A row for each run of actions whose texts differ only in their last words."""

    def kind(numbered):
        return re.sub(r" (\d|[A-X]|orange|grey|yellow|blue|green|brown)\b.*", "", numbered[1])

    yield "| Actions | Text |\n|---|---|"
    for _, run in itertools.groupby(enumerate(game.internal.action_texts), kind):
        run = list(run)
        ends = [run[0], run[-1]][: len(run)]
        numbers = " to ".join(str(number) for number, _ in ends)
        yield f"| {numbers} | " + " to ".join(f"`{text}`" for _, text in ends) + " |"


def points(game):
    yield "| Point | What it decides |\n|---|---|"
    for point in game.definition.points:
        arguments = ", ".join(inspect.signature(point).parameters)
        yield f"| `{point.__name__}({arguments})` | {' '.join(point.__doc__.split())} |"


TABLES = {table.__name__: table for table in (observation, options, actions, points)}


def refreshed(text):
    def table(match):
        rows = TABLES[match[2]]
        return match[1] + "\n".join(rows(kiddfly.load_game(match[3]))) + "\n" + match[4]

    return MARKED.sub(table, text)


if __name__ == "__main__":
    for page in ROOT.glob("docs/**/*.md"):
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
