"""`kiddfly list`"""

from kiddfly.cli.common import AsJson, OwnGame, print_json, print_table, say
from kiddfly.core.options import default_in_short, default_in_words
from kiddfly.core.registry import find_definition, list_games
from kiddfly.support.text import listed


def list_command(as_json: AsJson = False, only: OwnGame = None) -> None:
    """List the games, their options, and the rules that a variant may replace."""
    report = []
    for game_id in [only] if only else list_games():
        definition = find_definition(game_id)
        valid = definition.valid_options.items()
        options = {n: {"default": default_in_short(o), "values": o.describe()} for n, o in valid}
        points = [point.__name__ for point in definition.points]
        entry = {"game": game_id, "title": definition.title, "options": options}
        report.append({**entry, "points": points})
        if not as_json:
            say(f"{game_id}: {definition.title}")
            print_table(None, [["", f"{n}={default_in_words(o)}", o.describe()] for n, o in valid])
            say(*[f"  A variant may replace: {listed(points)}"] * bool(points), "")
    if as_json:
        print_json(report)
