"""`kiddfly list`"""

from kiddfly.cli.common import AsJson, print_json, print_table
from kiddfly.registry import find_definition, list_games


def list_command(as_json: AsJson = False) -> None:
    """List the games and their options."""
    definitions = {game_id: find_definition(game_id) for game_id in list_games()}
    if as_json:
        print_json(
            [
                {
                    "game": game_id,
                    "title": definition.title,
                    "options": {
                        name: {"default": option.default, "values": option.describe()}
                        for name, option in definition.valid_options.items()
                    },
                }
                for game_id, definition in definitions.items()
            ]
        )
        return
    for game_id, definition in definitions.items():
        print(f"{game_id}: {definition.title}")
        options = definition.valid_options.items()
        print_table(None, [["", f"{name}={o.default}", o.describe()] for name, o in options])
        print()
