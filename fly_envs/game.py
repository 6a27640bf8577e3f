"""Freshwater Fly, put together from its rules, observation and notation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fly_envs import components as box
from fly_envs import fuzzing, heuristics, observation
from fly_envs.components import Components
from fly_envs.description import casts, entities
from fly_envs.generator import SEEDS, component_set, random_components
from fly_envs.loader import COMPONENTS_OPTION
from fly_envs.rules import actions, chance, checks, effects, legal, reel, rounds, scoring, turn
from fly_envs.rules import state as fly_state
from fly_envs.rules import table as fly_table
from fly_envs.rules.state import Phase
from fly_envs.text import view, words
from fly_envs.text.events import Narrator
from fly_envs.text.guide import GUIDE
from fly_envs.text.notation import Notation
from fly_envs.text.scene import NOT_HELD, Breakdown, Scene, count_goals, spoken
from kiddfly.authoring import (
    CHANCE,
    ChoiceOption,
    Definition,
    Event,
    Guide,
    IntegerOption,
    Option,
    Overlay,
    Record,
    ReturnSpec,
    Rules,
    Step,
    TurnCounter,
    count_bits,
    record_dtype,
)
from kiddfly.drawing import Canvas, Entry, Panel

_PLAIN_DECISIONS = 5  # a first fly, taking the die, using it, a stop or a reel's choice, the end
_DRAWS_ON_A_HOOK = 3  # the fish's back, a rock card and the next fish


class FreshwaterFly(Definition):
    title = "Freshwater Fly"
    baselines = Path(__file__).with_name("baselines")
    narrator: ClassVar[type[Narrator]] = Narrator
    reward_options = ("reward",)
    win_options: ClassVar[Mapping[str, Any]] = {"reward": "win"}
    points = (effects.may_change_die, reel.reel_steps, turn.finesse_for_resting, scoring.meets_most)
    valid_options: ClassVar[Mapping[str, Option]] = {
        "players": IntegerOption(2, box.MIN_PLAYERS, box.SEATS),
        "components": replace(
            COMPONENTS_OPTION,
            scramble=fuzzing.scrambled_components,
            generate=random_components,
            sets={name: partial(component_set, name) for name in SEEDS},
        ),
        "max_rounds": IntegerOption(100, 1, 1_000_000),
        "reward": ChoiceOption("win", ("win", "score")),
    }
    rules = Rules(
        name="freshwater_fly_v1",
        state_dtype=fly_state.state_dtype(box.SEATS),
        table_dtype=record_dtype(*fly_table.FIELDS, *observation.BLOCK_FIELDS, *casts.FIELDS),
        observation=observation.PARTS,
        num_actions=int(actions.Action.COUNT),
        num_outcomes=int(actions.Outcome.COUNT),
        reset=rounds.reset,
        current_player=fly_state.current_player,
        legal_actions=legal.legal_actions,
        apply_action=turn.apply_action,
        count_tickets=chance.count_tickets,
        ticket_outcome=chance.ticket_outcome,
        apply_outcome=chance.apply_outcome,
        observe=observation.observe,
        returns=scoring.returns,
        pays_early=scoring.pays_score,
        scores=scoring.scores,
        is_truncated=fly_state.is_truncated,
        ending=fly_state.ending,
        endings={Phase.FINISHED: "seventh fish", Phase.TRUNCATED: "round limit"},
        refresh=checks.refresh,
        check=checks.check,
        problems=checks.PROBLEMS,
        situations=fuzzing.SITUATIONS,
        spot=fuzzing.spot,
        evaluate=heuristics.evaluate,
        is_pointless=heuristics.is_pointless,
        playout_limit=0,
        description=entities.KINDS,
        describe=entities.describe,
    )

    @classmethod
    def with_additions(cls, additions: Sequence[Any]) -> type[Definition]:
        from fly_envs.additions.game import extended  # only a variant needs it

        return extended(cls, additions)

    @property
    def components(self) -> Components:
        components: Components = self.options["components"]
        return components

    @cached_property
    def _notation(self) -> Notation:
        return Notation(self.components, self.num_players, self.options["max_rounds"])

    @cached_property
    def _breakdown(self) -> Breakdown:
        return Breakdown(self.components)

    def fill_table(self, table: Record) -> None:
        fly_table.fill_table(table, self.options)
        observation.fill_blocks(table)
        casts.fill_faces(table, self.components)

    def constants(self) -> dict[str, ArrayLike]:
        return observation.constants(self.table)

    def td_settings(self) -> dict[str, float]:
        """Its games end by themselves, and a discount would put the model off bonus actions."""
        return {"gamma": 1, "td_lambda": 0.9}

    def return_spec(self) -> ReturnSpec:
        bound = scoring.highest_score(self.components) if self.table.pays_score else 1
        return ReturnSpec(zero_sum=True, low=-bound, high=bound)

    def num_scores(self) -> int:
        return int(self.table.anglers)

    def longest_game(self) -> tuple[int, int]:
        # What a turn can hold. The momentum tile and each skill may bring a choice and finesse.
        uses = 1 + count_bits(self.table.skill_rocks)
        rests = map(self.rules.in_force(turn.finesse_for_resting), range(1, box.DIE_FACES + 1))
        finesse = box.MAX_FINESSE * (1 + uses) + min(max(0, *rests), box.MAX_FINESSE)
        drifts = fly_state.DRIFTS + fly_state.MAX_EXTRA
        decisions = _PLAIN_DECISIONS + drifts + 2 * uses + finesse
        events = box.STRIKE_CARDS + _DRAWS_ON_A_HOOK + 1  # and the roll of the turn's die
        rounds, tokens = self.options["max_rounds"], box.HATCH_TILES * box.MAX_TILE_SIZE
        turns = rounds * int(self.table.dice_per_round.max())
        setup = box.SPACES + box.BOARDS + tokens
        return turns * decisions, setup + rounds * box.MAX_TILE_SIZE + turns * events

    def turn_counter(self) -> TurnCounter:
        return TurnCounter(None, "max_rounds", countdown="rounds_left")

    def action_texts(self) -> list[str]:
        return actions.action_texts(self.components)

    def outcome_texts(self) -> list[str]:
        return actions.outcome_texts(self.components)

    def write_position(self, state: Record) -> dict[str, str]:
        return self._notation.write(state)

    def read_position(self, fields: Mapping[str, str], state: Record) -> None:
        self._notation.read(fields, state)

    def render(self, state: Record) -> str:
        return view.render(self._scene(state))

    def describe_action(self, state: Record, action: int) -> str:
        return spoken(words.describe_action(self.components, state, self.action_texts()[action]))

    def describe_outcome(self, state: Record, outcome: int) -> str:
        return spoken(words.describe_outcome(self.outcome_texts()[outcome]))

    def events(self, step: Step) -> Iterator[Event]:
        if step.player == CHANCE:
            said, text = self.describe_outcome(step.before, step.action), ""
        else:
            said = self.describe_action(step.before, step.action)
            text = self.action_texts()[step.action]
        scenes = self._scene(step.before), self._scene(step.after)
        for event in self.narrator(step, said, text, *scenes, self.table, self.rules).events():
            yield event._replace(text=spoken(event.text))

    def guide(self) -> Guide:
        return GUIDE

    def draw_canvas(self, state: Record, overlay: Overlay) -> Canvas:
        from fly_envs.drawing.picture import draw

        return draw(self._scene(state), overlay, self.action_texts())

    def panels(self, state: Record, overlay: Overlay) -> list[Panel]:
        from fly_envs.drawing.panels import panels

        return panels(self._scene(state), overlay)

    def key(self) -> list[Entry]:
        from fly_envs.drawing.key import key

        return key(self.components)

    def holdings(self, states: NDArray[Any]) -> dict[str, NDArray[np.bool_]]:
        players = states["anglers"][:, : self.num_players]
        boards = {f"board {board + 1}": players["board"] == board for board in range(box.BOARDS)}
        bits = {name: 1 << box.ROCK_NAMES.index(name) for name in sorted(self.components.rocks)}
        return boards | {f"rock {name}": players["rocks"] & bit != 0 for name, bit in bits.items()}

    def final_info(self, state: Record) -> dict[str, Any]:
        return {"score_breakdown": self._breakdowns(state)}

    def _scene(self, state: Record) -> Scene:
        return Scene(self.title, self.components, state, self._breakdowns(state))

    def _breakdowns(self, state: Record) -> list[dict[str, Any]]:
        blank = [NOT_HELD] * fly_table.GOALS
        return [
            self._breakdown.of(angler, self.query(count_goals, state, seat, blank))
            for seat, angler in enumerate(state["anglers"][: self.num_scores()])
        ]
