"""A Freshwater Fly game with added kinds: its rules, its components, and its texts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar, cast

from fly_envs.additions import effects, goals
from fly_envs.additions.kinds import MAX_CHOICES, MAX_KINDS, NewEffect, NewGoal
from fly_envs.components import ROCK_NAMES, AddedKind, Components
from fly_envs.fuzzing import scrambled_components
from fly_envs.loader import kinds_of, parse_components
from fly_envs.rules.actions import Action
from fly_envs.rules.state import side_up
from fly_envs.text.notation import Name
from kiddfly.authoring import Definition, InputError, Record

_USING = Name([None] * Action.MOMENTUM_USE + ["momentum", *ROCK_NAMES])


def extended(game: type[Definition], additions: Sequence[Any]) -> type[Definition]:
    if "added_kinds" in dir(game):
        raise InputError(f"{game.rules.name} has additions already; give them all in one variant")
    for addition in additions:
        if not isinstance(addition, NewEffect | NewGoal):
            raise InputError(f"add takes fly_envs.NewEffect and NewGoal, not {addition!r}")
    new_effects = [each for each in additions if isinstance(each, NewEffect)]
    new_goals = [each for each in additions if isinstance(each, NewGoal)]
    kinds = (*_numbered("effect", new_effects), *_numbered("goal", new_goals))
    if (choices := sum(len(effect.choices) for effect in new_effects)) > MAX_CHOICES:
        raise InputError(f"the effects may have {MAX_CHOICES} choices in all, not {choices}")
    rules = effects.with_effects(game.rules, new_effects) if new_effects else game.rules
    components: Any = game.valid_options["components"]
    parse, scramble = (partial(f, added=kinds) for f in (parse_components, scrambled_components))
    members = {
        "rules": goals.with_goals(rules, new_goals) if new_goals else rules,
        "valid_options": {
            **game.valid_options,
            "components": replace(components, parse=parse, scramble=scramble),
        },
        "added_kinds": kinds,
        "added_effects": new_effects,
    }
    return type(game.__name__, (WithEffects, game) if new_effects else (game,), members)


def _numbered(noun: str, added: Sequence[NewEffect | NewGoal]) -> list[AddedKind]:
    if len(added) > MAX_KINDS:
        raise InputError(f"a variant may add {MAX_KINDS} kinds of {noun}, not {len(added):,}")
    names, kinds = list(kinds_of(noun, ())), []
    for addition in added:
        if addition.name in names:
            raise InputError(f"there is already a kind of {noun} named {addition.name}")
        names.append(addition.name)
        kinds.append(kind := AddedKind(len(names)))
        kind.noun, kind.name, kind.words = noun, addition.name, addition.words
    return kinds


class WithEffects(Definition):
    """It is mixed into any of the Fly games, and gives words to the choices and the draws."""

    added_effects: ClassVar[Sequence[NewEffect]]
    components: Components

    @cached_property
    def _choices(self) -> list[str]:
        return [f"{each.name}:{choice}" for each in self.added_effects for choice in each.choices]

    @cached_property
    def _pending_fields(self) -> dict[str, tuple[str, Name]]:
        chosen = Name([None] * Action.COUNT + [*self._choices])
        return {"using": ("action", _USING), "chosen": ("chosen", chosen)}

    def action_texts(self) -> list[str]:
        choices = [f"choose {choice.replace(':', ' ')}" for choice in self._choices]
        return [*super().action_texts(), *choices]

    def outcome_texts(self) -> list[str]:
        draws = [f"{each.name} {draw}" for each in self.added_effects for draw in each.draws]
        return [*super().outcome_texts(), *draws]

    def longest_game(self) -> tuple[int, int]:
        decisions, events = cast(tuple[int, int], super().longest_game())
        return 2 * decisions, events + decisions  # any decision may bring a choice and a draw

    def write_position(self, state: Record) -> dict[str, str]:
        fields = super().write_position(state)
        for key, (name, form) in self._pending_fields.items():
            if number := int(state["pending"][name]):
                fields[key] = form.write(number)
        return fields

    def read_position(self, fields: Mapping[str, str], state: Record) -> None:
        usual = dict(fields)
        for key, (name, form) in self._pending_fields.items():
            if key in usual:
                state["pending"][name] = form.read(key, usual.pop(key))
        super().read_position(usual, state)

    def _pending_words(self, state: Record) -> str:
        if (rock := int(state["pending"]["action"]) - Action.SKILL) >= 0:
            return self.components.rock_text(ROCK_NAMES[rock])
        tile = int(state.anglers[state.player].momentum)
        return str(self.components.momentum[tile][side_up(state, tile)])

    def render(self, state: Record) -> str:
        text, pending = super().render(state), state["pending"]
        if not pending["action"]:
            return text
        step = "draws"
        if pending["chosen"]:
            step = f"chose {self._choice_of(pending['chosen'])}, and draws"
        elif self.added_effects[pending["kind"] - effects.FIRST_KIND].choices:
            step = "is to choose"
        board, _, _ = text.rpartition("\n")
        return f"{board}\nPlayer {state.player} {step} for: {self._pending_words(state)}."

    def _choice_of(self, action: int) -> str:
        return self._choices[action - Action.COUNT].partition(":")[2]

    def describe_action(self, state: Record, action: int) -> str:
        if action < Action.COUNT:
            return super().describe_action(state, action)
        return f"choose {self._choice_of(action)} for: {self._pending_words(state)}"
