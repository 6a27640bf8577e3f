"""A game with some of its rules replaced, under an id of its own. docs/variants.md is the guide."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from kiddfly.compiler.specialise import compiled_like
from kiddfly.core.definition import Definition
from kiddfly.core.game import Game
from kiddfly.core.options import IntegerOption, Option, OverrideOption
from kiddfly.core.registry import check_id, find_definition, register_game
from kiddfly.envs.registration import register_environments
from kiddfly.errors import InputError
from kiddfly.support.checks import one_of, whole_number
from kiddfly.support.text import listed

_NAMESPACE = "kiddfly"


def variant(
    base: str,
    game_id: str,
    /,
    *,
    title: str | None = None,
    add: Iterable[Any] = (),
    defaults: Mapping[str, Any] | None = None,
    endings: Mapping[str, str] | None = None,
    **rules: Callable[..., Any],
) -> type[Definition]:
    """Register a copy of a game with some rules replaced, and return its `Definition`.

    The base game is not changed. Load the variant by its id, as you would any other game. The guide
    is docs/variants.md.

    Args:
        base: The id of the game to start from.
        game_id: The variant's own id, such as `my_rules_v0`. It appears in the variant's game
            records and position texts.
        title: The variant's display name.
        add: Additions that the base game supports, such as Freshwater Fly's `NewEffect` and
            `NewGoal`.
        defaults: New default values for some of the game's options.
        endings: A mapping from the old name of an ending to its new name.
        rules: The replacement functions, each passed under the name of the rule that it replaces.
            `kiddfly list` shows those names. A replacement is compiled, so any function of your own
            that it calls must be marked `@compiled`.
    """
    stock = find_definition(base)
    check_id(game_id)
    if not isinstance(add, Iterable) or isinstance(add, str):
        raise InputError(f"add must be a list, not {add!r}")
    parent = stock.with_additions(additions) if (additions := list(add)) else stock
    own_rules = replace(
        parent.rules,
        name=game_id,
        replacements={**parent.rules.replacements, **_replacements(parent, rules)},
        endings=_renamed(parent.rules.endings, endings or {}),
    )
    members = {
        # As for a NamedTuple, this is where another process finds it again.
        "__module__": sys._getframe(1).f_globals.get("__name__", "__main__"),  # noqa: SLF001
        "rules": own_rules,
        "title": f"{stock.title}, variant {game_id}" if title is None else str(title),
        "valid_options": _with_defaults(parent.valid_options, defaults or {}),
        "variant_of": stock,
        "changes": (additions, sorted(rules.items())),
        "suites": None,  # their answers are those of the other game
    }
    definition = type(game_id, (parent,), members)
    Game(definition, {})  # which refuses defaults that do not go together
    register_game(definition)
    register_environments(_NAMESPACE, game_id)
    return definition


def _replacements(definition: type[Definition], rules: Mapping[str, Any]) -> dict[Any, Any]:
    points, replacements = {point.__name__: point for point in definition.points}, {}
    for name, given in rules.items():
        if name not in points:
            raise InputError(
                f"{definition.rules.name} has no rule {name!r} to replace; "
                f"those that it has are {listed(points) or 'none'}"
            )
        replacements[points[name]] = compiled_like(points[name], given)
    return replacements


def _renamed(endings: Mapping[int, str], names: Mapping[str, str]) -> dict[int, str]:
    for name in names:
        one_of("an ending to rename", name, endings.values())
    return {code: str(names.get(name, name)) for code, name in endings.items()}


def _with_defaults(valid: Mapping[str, Option], defaults: Mapping[str, Any]) -> dict[str, Option]:
    options: dict[str, Any] = dict(valid)
    for name, value in defaults.items():
        option = options[one_of("an option in defaults", name, valid)]
        checked = option.check(name, value)
        if isinstance(option, OverrideOption):
            options[name] = IntegerOption(whole_number(name, value, 0), option.low, option.high)
        else:
            options[name] = replace(option, default=checked)
    return options
