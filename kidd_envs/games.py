"""The three games, put together from their rules, observations and notation."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from kidd_envs import fuzzing, heuristics, observation
from kidd_envs.deck import DECK_OPTION, STARTS, Deck
from kidd_envs.description import loyal_captain as captain_description
from kidd_envs.description import madagascar as madagascar_description
from kidd_envs.description import quedah_merchant as merchant_description
from kidd_envs.graph import graph_of, symmetries_of
from kidd_envs.planar import SEEDS, deck_set, random_deck
from kidd_envs.rules import common, loyal_captain, madagascar, quedah_merchant
from kidd_envs.rules.bitboards import SLOTS, fill_deck_fields
from kidd_envs.text import events, guide, view
from kidd_envs.text.notation import Notation
from kiddfly.authoring import (
    ChoiceOption,
    Definition,
    Event,
    Guide,
    InputError,
    IntegerOption,
    Option,
    Overlay,
    OverrideOption,
    Record,
    ReturnSpec,
    Rules,
    Step,
    Symmetry,
    TurnCounter,
    named,
)
from kiddfly.drawing import Canvas, Entry, Panel


def _tokens_in_the_box(options: Mapping[str, Any]) -> int:
    return 6 if options["players"] == 3 else 7


_COMMON_OPTIONS: dict[str, Option] = {
    "players": IntegerOption(2, 2, 2),
    "deck": replace(
        DECK_OPTION,
        scramble=fuzzing.scrambled_deck,
        generate=random_deck,
        sets={name: partial(deck_set, name) for name in SEEDS},
    ),
    "max_turns": IntegerOption(400, 1, 1_000_000),
}
_OPENING = IntegerOption(1, 1, 3)
_TOKENS = OverrideOption(1, 7, _tokens_in_the_box, "7")


def _rules(name: str, module: ModuleType, **particular: Any) -> Rules:
    return Rules(
        name=name,
        state_dtype=module.STATE_DTYPE,
        table_dtype=common.TABLE_DTYPE,
        reset=common.reset,
        current_player=common.current_player,
        apply_action=module.apply_action,
        returns=common.returns,
        scores=module.scores,
        is_truncated=common.is_truncated,
        ending=common.ending,
        endings=module.ENDINGS,
        refresh=module.refresh,
        is_mid_move=common.has_picked,
        put_mover_first=common.put_mover_first,
        check=module.check,
        problems=common.PROBLEMS,
        **particular,
    )


class KiddGame(Definition):
    baselines = Path(__file__).with_name("baselines")
    suites = Path(__file__).with_name("suites")
    max_decisions_per_turn: ClassVar[int]
    phases: ClassVar[tuple[common.Phase, ...]]
    """The game's phases. A turn begins in the first."""
    rules_in_short: ClassVar[Mapping[str, str]]
    way_to_win: ClassVar[str]
    scores_count: ClassVar[str]

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self.deck: Deck = options["deck"]

    @cached_property
    def notation(self) -> Notation:
        return Notation(self.deck, self.num_players, self.phases)

    def fill_table(self, table: Record) -> None:
        """Ruling: each player opens with 1 to 3 placements, as far as there are starts for them."""
        opening = self.options.get("opening", 0)
        if opening * self.num_players > STARTS:
            raise InputError(
                f"opening must be at most {STARTS // self.num_players} "
                f"with {self.num_players} players, not {opening}"
            )
        most = _tokens_in_the_box(self.options)
        if (tokens := self.options.get("tokens", most)) > most:
            raise InputError(
                f"tokens must be at most {most} with {self.num_players} players, not {tokens}"
            )
        if tokens < opening:
            raise InputError(f"tokens must be at least opening, which is {opening}, not {tokens}")
        fill_deck_fields(table, self.deck)
        table.max_turns = self.options["max_turns"]
        table.players = self.num_players
        table.tokens_each = tokens
        table.opening_turns = opening * self.num_players
        table.majority_wins = self.options.get("all_laden") == "majority"

    def return_spec(self) -> ReturnSpec:
        return ReturnSpec(zero_sum=True, low=-1, high=1)

    def longest_game(self) -> tuple[int, int]:
        turns = self.options["max_turns"]
        return turns * self.max_decisions_per_turn, turns * bool(self.rules.num_outcomes)

    def turn_counter(self) -> TurnCounter:
        opening = int(self.table.opening_turns)
        return TurnCounter(
            "turns", "max_turns", opening, limit_pays_nothing=True, countdown="turns_left"
        )

    def action_texts(self) -> list[str]:
        return [*self.notation.slots, *self.notation.picks][: self.rules.num_actions]

    def outcome_texts(self) -> list[str]:
        return [f"roll {face + 1}" for face in range(self.rules.num_outcomes)]

    def write_position(self, state: Record) -> dict[str, str]:
        return self.notation.write(state)

    def read_position(self, fields: Mapping[str, str], state: Record) -> None:
        self.notation.read(fields, state, self.table)

    def constants(self) -> dict[str, ArrayLike]:
        return graph_of(self.deck)

    def symmetries(self) -> list[Symmetry]:
        return symmetries_of(self.deck, self.rules)

    def render(self, state: Record) -> str:
        return view.render(self._scene(state))

    def diagram(self, state: Record) -> str:
        return view.diagram(self._scene(state))

    def describe_action(self, state: Record, action: int) -> str:
        return events.describe_action(self.deck, state, action)

    def events(self, step: Step) -> Iterator[Event]:
        yield from events.events(self.deck, self.num_players, step)
        if common.is_over(step.after):
            scores = [0] * self.num_players
            self.rules.scores(step.after, self.table, scores)
            yield events.end(self._scene(step.after), self.way_to_win, self.scores_count, scores)

    def guide(self) -> Guide:
        return Guide(self.rules_in_short, guide.LABELS)

    def draw_canvas(self, state: Record, overlay: Overlay) -> Canvas:
        from kidd_envs import drawing

        return drawing.draw(self._scene(state), overlay)

    def panels(self, state: Record, overlay: Overlay) -> list[Panel]:
        from kidd_envs import drawing

        return drawing.panels(self._scene(state), overlay)

    def key(self) -> list[Entry]:
        from kidd_envs.drawing.key import key

        return key(self.rules.state_dtype.names or ())

    def _scene(self, state: Record) -> view.Scene:
        return view.Scene(self.title, self.deck, state, self.table, self.rules)


class LoyalCaptain(KiddGame):
    title = "Capt'n W. Kidd, Loyal Captain"
    valid_options: ClassVar[Mapping[str, Option]] = {**_COMMON_OPTIONS, "tokens": _TOKENS}
    phases = loyal_captain.PHASES
    points = loyal_captain.POINTS
    rules_in_short = guide.LOYAL_CAPTAIN
    way_to_win = "as the last who can move: the opponent can neither step nor place"
    scores_count = "enemy tokens captured"
    max_decisions_per_turn = 1
    rules = _rules(
        "loyal_captain_v0",
        loyal_captain,
        num_actions=SLOTS,
        legal_actions=loyal_captain.legal_actions,
        observation=observation.LOYAL_CAPTAIN_PARTS,
        observe=observation.observe_board,
        situations=named(fuzzing.LoyalCaptain),
        spot=fuzzing.spot_loyal_captain,
        evaluate=heuristics.evaluate_loyal_captain,
        description=captain_description.KINDS,
        describe=captain_description.describe,
    )

    def td_settings(self) -> dict[str, float]:
        """Its games seldom drag on, so they need less of a discount."""
        return {"gamma": 0.995}


class QuedahMerchant(KiddGame):
    title = "Capt'n W. Kidd, Quedah Merchant"
    valid_options: ClassVar[Mapping[str, Option]] = {
        **_COMMON_OPTIONS,
        "opening": _OPENING,
        "all_laden": ChoiceOption("play_on", ("play_on", "majority")),
        "tokens": _TOKENS,
    }
    phases = quedah_merchant.PHASES
    points = quedah_merchant.POINTS
    rules_in_short = guide.QUEDAH_MERCHANT
    way_to_win = "by holding all the enemy's tokens prisoner"
    scores_count = "prisoners held"
    max_decisions_per_turn = 3 + 7  # a pick, a move and a placement, and a step for each rescue
    rules = _rules(
        "quedah_merchant_v0",
        quedah_merchant,
        num_actions=common.ACTIONS_WITH_PICKS,
        legal_actions=common.arrivals_and_picks,
        num_outcomes=quedah_merchant.DIE_FACES,
        count_tickets=quedah_merchant.count_faces,
        ticket_outcome=quedah_merchant.face_of,
        apply_outcome=quedah_merchant.apply_roll,
        observation=observation.QUEDAH_MERCHANT_PARTS,
        observe=observation.observe_quedah_merchant,
        situations=named(fuzzing.QuedahMerchant),
        spot=fuzzing.spot_quedah_merchant,
        evaluate=heuristics.evaluate_quedah_merchant,
        description=merchant_description.KINDS,
        describe=merchant_description.describe,
        playout_limit=0,
    )


class Madagascar(KiddGame):
    title = "Capt'n W. Kidd, Madagascar"
    valid_options: ClassVar[Mapping[str, Option]] = {
        **_COMMON_OPTIONS,
        "players": IntegerOption(2, 2, madagascar.SEATS),
        "opening": _OPENING,
        "tokens": replace(_TOKENS, in_words="7, or 6 with three players"),
    }
    phases = madagascar.PHASES
    points = madagascar.POINTS
    rules_in_short = guide.MADAGASCAR
    way_to_win = "as the only one with a tower or a token left"
    scores_count = "the tokens beneath each player's towers"
    max_decisions_per_turn = 2
    rules = _rules(
        "madagascar_v0",
        madagascar,
        num_actions=common.ACTIONS_WITH_PICKS,
        legal_actions=common.arrivals_and_picks,
        observation=observation.MADAGASCAR_PARTS,
        observe=observation.observe_madagascar,
        situations=named(fuzzing.Madagascar),
        spot=fuzzing.spot_madagascar,
        evaluate=heuristics.evaluate_madagascar,
        description=madagascar_description.KINDS,
        describe=madagascar_description.describe,
        playout_limit=0,
    )

    def td_settings(self) -> dict[str, float]:
        """With three, a player who is knocked out mostly shares a draw, which teaches nothing."""
        return {"heuristic": 1} if self.num_players > 2 else {}
