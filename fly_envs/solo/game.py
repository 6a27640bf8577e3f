"""Freshwater Fly's solo day, put together from the game for two to four and what differs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from fly_envs.components import Components
from fly_envs.game import FreshwaterFly
from fly_envs.rules import rounds, turn
from fly_envs.rules.scoring import highest_score
from fly_envs.rules.state import Die, is_in_turn, state_dtype
from fly_envs.solo import checks, day, heuristics, observation
from fly_envs.solo.day import SILENT
from fly_envs.solo.events import SoloNarrator
from fly_envs.text.guide import SOLO_GUIDE
from fly_envs.text.notation import Field, Notation, Number
from kiddfly.authoring import Guide, IntegerOption, Option, Record, ReturnSpec

_UNUSED_FIELDS = ("discards", "p0.total")


class SoloNotation(Notation):
    """The player's fields begin with `p0.`, and the Silent Angler's with `angler.`."""

    def __init__(self, components: Components, max_rounds: int) -> None:
        super().__init__(components, 1, max_rounds, rival="angler")
        self._misses = Number(day.MAX_CASTS * max_rounds)

    def _fields(self, state: Record) -> Iterator[Field]:
        yield from (field for field in super()._fields(state) if field.key not in _UNUSED_FIELDS)
        yield self._tokens_field("angler.", state["anglers"][SILENT, ...])
        yield Field("angler.misses", state["missed_casts"], self._misses, "0")


class FreshwaterFlySolo(FreshwaterFly):
    title = "Freshwater Fly, solo"
    narrator = SoloNarrator
    # An untrained player almost never wins, and so would have nothing to learn from.
    training_options: ClassVar[Mapping[str, Any]] = {"reward": "score"}
    valid_options: ClassVar[Mapping[str, Option]] = {
        **FreshwaterFly.valid_options,
        "players": IntegerOption(1, 1, 1),
        "miss_points": IntegerOption(2, 0, observation.MAX_MISS_POINTS),
    }
    rules = replace(
        FreshwaterFly.rules,
        name="freshwater_fly_solo_v0",
        state_dtype=state_dtype(day.ANGLERS),
        observation=observation.PARTS,
        apply_action=day.apply_action,
        count_tickets=day.count_tickets,
        ticket_outcome=day.ticket_outcome,
        apply_outcome=day.apply_outcome,
        observe=observation.observe,
        returns=day.returns,
        check=checks.check,
        problems=checks.PROBLEMS,
        situations=checks.SITUATIONS,
        spot=checks.spot,
        evaluate=heuristics.evaluate,
        replacements={turn.end_turn: day.end_turn, rounds.turns_left: day.turns_left},
    )

    @cached_property
    def _notation(self) -> SoloNotation:
        return SoloNotation(self.components, self.options["max_rounds"])

    def fill_table(self, table: Record) -> None:
        super().fill_table(table)
        day.seat_player(table, self.options["miss_points"])

    def return_spec(self) -> ReturnSpec:
        if not self.table.pays_score:
            return ReturnSpec(zero_sum=False, low=-1, high=1)
        for_misses = day.MAX_CASTS * self.options["max_rounds"] * self.options["miss_points"]
        high = highest_score(self.components)
        return ReturnSpec(zero_sum=False, low=-high - for_misses, high=high)

    def render(self, state: Record) -> str:
        text = super().render(state)
        if state.player == SILENT or not is_in_turn(state):
            return text
        turns_after = day.dice_to_take(state, self.table) - (state.turn.stage == Die.UNTAKEN)
        return f"{text} This is turn {day.TURNS - turns_after} of {day.TURNS}."

    def guide(self) -> Guide:
        return SOLO_GUIDE

    def _breakdowns(self, state: Record) -> list[dict[str, Any]]:
        player, rival = super()._breakdowns(state)
        casts, each = int(state["missed_casts"]), self.options["miss_points"]
        misses = {"casts": casts, "each": each, "points": casts * each}
        return [player, {**rival, "misses": misses}]
