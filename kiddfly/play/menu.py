"""What a page may choose: games, their options and opponents. It never names a file or a module."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from kiddfly.core.game import Game, Pool, State
from kiddfly.core.loading import load_game
from kiddfly.core.options import (
    ChoiceOption,
    FileOption,
    IntegerOption,
    Option,
    OverrideOption,
    default_in_words,
)
from kiddfly.core.registry import find_definition, list_games
from kiddfly.errors import InputError
from kiddfly.policies import Policy
from kiddfly.policies.names import find_policy, require_known
from kiddfly.support.checks import one_of
from kiddfly.support.text import listed, printable

MOST_EFFORT = {"mcts": 100_000, "guided": 10_000, "minimax": 100_000, "alphabeta": 10}
# A third party's own kind of option might take its text for a path.
_OFFERED_KINDS = (FileOption, ChoiceOption, IntegerOption, OverrideOption)
_PLAIN_BOTS = ("random", "greedy", "baseline")
_SUGGESTED = (
    *("random", "greedy", "mcts:100", "mcts:1000", "mcts:10000", "alphabeta:4", "alphabeta:8"),
    *("baseline", "guided:200", "guided:2000", "minimax:1000"),
)


class Menu:
    """`given` has the policies from the command line, which are the only ones from files."""

    def __init__(self, given: Mapping[str, Policy]) -> None:
        self._given = given
        self._latest: dict[str, Game] = {}
        self._own_files: dict[tuple[str, str], dict[str, Any]] = {}

    def remember(self, game: Game) -> None:
        """From now on, offer this game's deck or components, and its options as the defaults."""
        self._latest[game.id] = game
        for name, option in game.definition.valid_options.items():
            if isinstance(option, FileOption) and self._label_of(game, name) is None:
                files = self._own_files.setdefault((name, option.noun), {})
                label = f"{printable(game.options[name].name)} (your file {len(files) + 1})"
                files[label] = game.options[name]

    def _files(self, name: str, option: FileOption) -> dict[str, Any]:
        shipped = {label: label for label in option.shipped()}
        default = {default_in_words(option): option.default}
        return default | shipped | self._own_files.get((name, option.noun), {})

    def _label_of(self, game: Game, name: str) -> str | None:
        option = game.definition.valid_options[name]
        assert isinstance(option, FileOption)
        for label, value in self._files(name, option).items():
            with suppress(InputError):  # a variant's file may have cards that this game lacks
                if option.to_data(option.check(name, value)) == game.plain_options[name]:
                    return label
        return None

    def games(self) -> list[dict[str, str]]:
        return [{"id": name, "title": find_definition(name).title} for name in list_games()]

    def form(self, game_id: Any, texts: Any) -> dict[str, Any]:
        """The options of a game, and the seats and opponents that go with the chosen `texts`."""
        game = self.game(game_id, texts)
        valid = game.definition.valid_options
        fields = [self._field(game, name, option) for name, option in valid.items()]
        return {
            "options": [field for field in fields if field],
            "players": game.num_players,
            "policies": self._accepted(lambda name: self.opponent(name, game.new_initial_state())),
        }

    def _field(self, game: Game, name: str, option: Option) -> dict[str, Any] | None:
        labels = {key: printable(text) for key, text in game.definition.guide().labels.items()}
        label = labels.get(name, name.replace("_", " ").capitalize())
        field = {"name": name, "label": label, "value": str(game.options.get(name, ""))}

        def labelled(choices: Iterable[str]) -> list[tuple[str, str]]:
            return [(choice, labels.get(f"{name}={choice}", choice)) for choice in choices]

        match option:
            case FileOption():
                choices = labelled(self._files(name, option))
                return field | {"choices": choices, "value": self._label_of(game, name)}
            case ChoiceOption():
                return field | {"choices": labelled(option.choices)}
            case IntegerOption() | OverrideOption() if option.low < option.high:
                usual = default_in_words(option)
                return field | {"low": option.low, "high": option.high, "usual": usual}
        return None

    def game(self, game_id: Any, texts: Any) -> Game:
        """An option that `texts` leaves out stays as it was, and an empty one is the default."""
        game_id = one_of("game", game_id, list_games())
        latest = self._latest_of(game_id)
        valid, options = latest.definition.valid_options, dict(latest.options)
        if not isinstance(texts, dict) or not all(isinstance(text, str) for text in texts.values()):
            raise InputError("options must give a text for each name")
        offered = [name for name, option in valid.items() if self._field(latest, name, option)]
        for name, text in texts.items():
            option = valid[one_of("an option", name, offered)]
            if isinstance(option, FileOption):
                files = self._files(name, option)
                options[name] = files[one_of(name, text, files)]
            else:
                options[name] = option.from_text(text) if text.strip() else option.default
        try:
            return load_game(game_id, **options)
        except InputError as error:
            # It begins with the option's name, which the form does not show.
            name, _, rest = str(error).partition(" ")
            label = latest.definition.guide().labels.get(name, name)
            raise InputError(f"{label} {rest}") from None

    def require_offered_options(self, record: Any) -> None:
        """A record's data may set no option that the form could not, before any is checked."""
        if isinstance(record, dict) and record.get("game") in list_games():
            latest, options = self._latest_of(record["game"]), record.get("options")
            for name, option in latest.definition.valid_options.items():
                usual = latest.plain_options.get(name)
                is_same = not isinstance(options, dict) or options.get(name, usual) == usual
                if not is_same and not isinstance(option, _OFFERED_KINDS):
                    raise InputError(f"a page cannot set {name}; open the record with --resume")

    def _latest_of(self, game_id: str) -> Game:
        return self._latest.get(game_id) or load_game(game_id)

    def advisers(self, game: Game) -> list[str]:
        """The names of the policies that fit this game, with these options."""
        return self._accepted(lambda name: self.policy(name, game))

    def _accepted(self, load: Callable[[str], Policy]) -> list[str]:
        names = []
        for name in dict.fromkeys([*_SUGGESTED, *self._given]):
            with suppress(InputError):
                load(name)
                names.append(name)
        return names

    def opponent(self, name: Any, start: State) -> Policy:
        """The solution of an endgame can play only from one of its own positions."""
        policy = self.policy(name, start.game)
        require_known(policy, name, start, "choose another opponent")
        return policy

    def policy(self, name: Any, game: Game) -> Policy:
        search = re.fullmatch("([a-z]+):([0-9]{1,9})", name) if isinstance(name, str) else None
        if search and search[1] in MOST_EFFORT and name not in self._given:
            if int(search[2]) > MOST_EFFORT[search[1]]:
                most = f"{search[1]}:{MOST_EFFORT[search[1]]}"
                raise InputError(
                    f"the page allows {most} at most; give {name} to --against instead"
                )
            return find_policy(name, Pool([game]))
        if name in _PLAIN_BOTS:
            return find_policy(name, Pool([game]))
        if isinstance(name, str) and name in self._given:
            return find_policy(self._given[name], Pool([game]))
        choices = listed([*_PLAIN_BOTS, *(f"{kind}:N" for kind in MOST_EFFORT)])
        raise InputError(
            f"the page cannot load the policy {name!r}; it takes {choices}, or the one that the "
            "command was given with --against"
        )
