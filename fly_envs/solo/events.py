"""The Silent Angler's casts in plain words. One step may end a cast and begin several more."""

from collections.abc import Iterator

from fly_envs.components import ROWS
from fly_envs.rules.state import Die, Phase
from fly_envs.solo.day import SILENT
from fly_envs.text import words
from fly_envs.text.events import Narrator, turn_of
from fly_envs.text.scores import scored
from kiddfly.authoring import Event


class SoloNarrator(Narrator):
    def strike(self, is_hit: bool) -> Iterator[Event]:
        if self.seat != SILENT:
            yield from super().strike(is_hit)
            return
        space = int(self.before.cast.space)
        fish = words.contents_of(self.components, self.before, space)
        card = "hit" if is_hit else "miss"
        yield self.own("strike", f"draws a {card} at the {fish} in row {space % ROWS + 1}")

    def hook(self, card: int) -> Event:
        if self.seat != SILENT:
            return super().hook(card)
        fish = self.components.fish[card]
        return self.own("hook", f"hooks the {fish.colour} {fish.species}")

    def hand_over(self) -> Iterator[Event]:
        yield from super().hand_over()
        before, after, name = self.before, self.after, self.now.name_of(SILENT)
        if self.seat != SILENT and before.turn.stage == Die.UNTAKEN:
            return  # any die that has gone is the player's
        dice = self.was.dice()
        columns = dice[: max(len(dice) - len(self.now.dice()), 0)]
        if self.seat != SILENT and columns:
            yield turn_of(self.now, SILENT)
        misses = int(after.missed_casts - before.missed_casts)
        is_under_way = bool(columns) and after.player == SILENT and after.phase == Phase.STRIKE
        empty = len(columns) - is_under_way
        if misses > empty:
            yield from self._miss("No fish bites in that column.", misses - 1)
        for place, column in enumerate(columns):
            yield Event("cast", SILENT, f"{name} casts to column {column}.")
            if place < empty:
                yield from self._miss("No bite: the column has no fish.", empty - place - 1)

    def _miss(self, text: str, later_misses: int) -> Iterator[Event]:
        yield Event("no_bite", SILENT, text)
        if each := int(self.table.miss_points):
            score = int(self.after.anglers[SILENT].score) - each * later_misses
            yield scored(self.now, SILENT, each, "a cast with no hit", score)
