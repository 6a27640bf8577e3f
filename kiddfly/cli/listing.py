"""`kiddfly list`"""

from kiddfly.cli.common import AsJson, print_json, print_table, say
from kiddfly.options import default_in_words
from kiddfly.registry import find_definition, list_games


def list_command(as_json: AsJson = False) -> None:
    """List the games and their options."""
    report = []
    for game_id in list_games():
        definition = find_definition(game_id)
        valid = definition.valid_options.items()
        options = {name: {"default": o.default, "values": o.describe()} for name, o in valid}
        report.append({"game": game_id, "title": definition.title, "options": options})
        if not as_json:
            say(f"{game_id}: {definition.title}")
            print_table(None, [["", f"{n}={default_in_words(o)}", o.describe()] for n, o in valid])
            say()
    if as_json:
        print_json(report)
