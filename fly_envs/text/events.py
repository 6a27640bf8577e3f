"""What a step of Freshwater Fly brings about, read from the positions before and after it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fly_envs.components import MAX_FINESSE, REEL_SPACES, ROCK_NAMES, ROWS, Effect, EffectKind
from fly_envs.rules import cast, reel
from fly_envs.rules.actions import Action, Outcome, kind_and_choice
from fly_envs.rules.state import (
    FIRST_HATCH_ITEM,
    NONE,
    Die,
    Phase,
    is_casting,
    is_in_turn,
    is_over,
)
from fly_envs.text import words
from fly_envs.text.scene import Scene
from fly_envs.text.scores import end, points
from kiddfly.authoring import CHANCE, Event, Record, Rules, Step, counted, listed, members

_KINDS = {"end": "end_turn", "finesse": "pay"}  # other actions go by their notation's first word
_PAID_FOR = range(Action.FINESSE_UP, Action.COUNT)


@dataclass
class Narrator:
    """It tells one step. `said` is the action or the outcome in words, and `text` its notation."""

    step: Step
    said: str
    text: str
    was: Scene
    now: Scene
    table: Record
    rules: Rules

    def __post_init__(self) -> None:
        self.before, self.after, self.components = (
            self.was.state,
            self.now.state,
            self.was.components,
        )
        self.seat = int(self.before.player)
        self.old, self.new = self.before.anglers[self.seat], self.after.anglers[self.seat]

    def events(self) -> Iterator[Event]:
        yield from self.outcome() if self.step.player == CHANCE else self.action()
        if is_in_turn(self.before) or self.was.is_silent(self.seat):
            yield from self.tackle()
            yield from self.catch()
        yield from points(self.was, self.now)
        yield from self.hand_over()
        yield from self.between_turns()

    def own(self, kind: str, deed: str) -> Event:
        return Event(kind, self.seat, f"{self.was.name_of(self.seat)} {deed}.")

    def remark(self, kind: str, text: str) -> Event:
        return Event(kind, self.seat, f"{text}.")

    @cached_property
    def action_kind(self) -> int | None:
        """It is None for chance, and for the choices that a variant adds."""
        is_usual = self.step.player != CHANCE and self.step.action < Action.COUNT
        return int(kind_and_choice(self.step.action)[0]) if is_usual else None

    # The step itself

    def action(self) -> Iterator[Event]:
        verb, space, rest = self.said.partition(" ")
        kind, *details = self.text.split()
        yield self.own(_KINDS.get(kind, kind), f"{verb}s{space}{rest}")
        if kind in ("cast", "drift"):
            yield from self.presentation(words.landing_space(self.before, kind, int(details[0])))
        elif kind == "stop":
            yield self.remark("no_bite", "The cast ends with no fish")
        elif self.after.turn.stage == Die.COMMITTED:
            yield self.own("committed", "must now cast")

    def presentation(self, space: int) -> Iterator[Event]:
        tile, fly = f"hatch tile {space // ROWS + 1}", self.components.hatch_colours[self.old.fly]
        if self.after.phase == Phase.STRIKE and self.after.player == self.seat:
            cards = counted(int(self.after.cast.draws_left), "strike card")
            yield self.remark("match", f"The {fly} fly matches {tile}, which earns {cards}")
            return
        cause = (
            "no fish is there" if self.before.river[space] == NONE else f"{tile} has no {fly} token"
        )
        yield self.remark("no_bite", f"No bite: {cause}")
        if not self.is_still_casting:
            yield self.remark("no_effect", "The cast ends there")
        elif not _can_match(self.after):
            yield self.remark("no_effect", "No drift from there can get a bite either")

    @property
    def is_still_casting(self) -> bool:
        return is_casting(self.after) and bool(self.after.player == self.seat)

    def outcome(self) -> Iterator[Event]:
        outcome, phase = self.step.action, self.before.phase
        if outcome >= Outcome.COUNT:  # a variant's
            yield self.own("chance", f"draws {self.said}")
        elif phase == Phase.STRIKE:
            yield from self.strike(outcome == Outcome.HIT)
        elif phase == Phase.FISH:
            yield self.hook(outcome - Outcome.FISH)
        elif phase == Phase.ROCK:
            name = ROCK_NAMES[outcome - Outcome.ROCK]
            card = words.rock_text(self.components, name)
            yield self.own("rock", f"draws rock card {name} from the pile nearby: {card}")
        elif phase == Phase.RESTOCK:
            fish = words.contents_of(self.components, self.after, int(self.before.cast.space))
            yield Event("restock", None, f"A {fish} takes its place in the river.")
        elif phase == Phase.BOARD:
            number = outcome - Outcome.BOARD
            seat = self.after.anglers["board"].tolist().index(number)
            yield Event("board", None, f"Player {seat} gets reel board {number + 1}.")
        elif not self.was.is_silent(self.seat):
            yield Event("deal", None, f"{self.said[0].upper()}{self.said[1:]}.")

    def strike(self, is_hit: bool) -> Iterator[Event]:
        if is_hit:
            yield self.remark("strike", "The strike card is a hit")
        elif self.is_still_casting:
            yield self.remark("strike", "The strike card is a miss")
        else:
            yield self.remark("no_bite", "The strike card is a miss, and the cast ends")

    def hook(self, card: int) -> Event:
        fish, laps = self.components.fish[card], counted(reel.laps_needed(self.table, card), "lap")
        facts = f"strength {fish.strength}, {counted(fish.points, 'point')}, {laps} to land"
        return self.own("hook", f"hooks a {fish.colour} {fish.species}: {facts}")

    # What it changed

    def tackle(self) -> Iterator[Event]:
        old, new, turns = self.old, self.new, (self.before.turn, self.after.turn)
        was, now = (turn.die or turn.used_die for turn in turns)
        if was and now and was != now:
            yield self.remark("die", f"The die now shows {now}")
        if old.line != NONE:
            yield from self.reeling()
        if new.drag and not old.drag:
            yield self.remark("drag", "Drag is on, so the fish's strength counts as 0")
        if self.action_kind == Action.REST and new.finesse == old.finesse:
            cause = f", as {MAX_FINESSE} is the most" * int(old.finesse == MAX_FINESSE)
            yield self.own("no_effect", f"gains no finesse{cause}")
        elif change := int(new.finesse - old.finesse) + self.finesse_paid:
            verb = "gains" if change > 0 else "spends"
            yield self.own("finesse", f"{verb} {abs(change)} finesse, and has {new.finesse}")
        if self.after.phase == Phase.MOMENTUM and self.before.phase != Phase.MOMENTUM:
            choice = (
                "takes a momentum tile" if new.momentum == NONE else "may flip the momentum tile"
            )
            yield self.own("handle", f"now {choice}")

    @cached_property
    def effect(self) -> Effect | None:
        """That of the skill or the tile that is used, unless a variant has added its kind."""
        card: Any = None
        if self.action_kind == Action.SKILL:
            card = self.components.rocks[ROCK_NAMES[self.step.action - Action.SKILL]]
        elif self.action_kind == Action.MOMENTUM_USE:
            card = words.side_of(self.components, self.before, int(self.old.momentum))
        return card if card and isinstance(card.kind, EffectKind) else None

    @property
    def finesse_paid(self) -> int:
        """The price that the action's own words give."""
        return self.effect.cost if self.effect else self.action_kind in _PAID_FOR

    def reeling(self) -> Iterator[Event]:
        old, new, steps = self.old, self.new, self.reel_steps()
        if steps is not None and steps <= 0:
            strength = reel.strength_on_line(old, self.table)
            yield self.remark("no_effect", f"The reel does not turn against strength {strength}")
        elif new.line != NONE and (steps or _handle(new) != _handle(old)):
            stop = (int(old.handle) + steps) % REEL_SPACES if steps else new.handle
            way = f"to space {stop + 1}, which sends it on " * int(stop != new.handle)
            laps = counted(int(new.laps_left), "lap")
            text = f"The handle goes {way}to space {new.handle + 1}, with {laps} to go"
            yield self.remark("handle", text)

    def reel_steps(self) -> int | None:
        """It is None unless the action is one of the usual ways to turn the reel."""
        if self.action_kind == Action.REEL:
            strength = reel.strength_on_line(self.old, self.table)
            return int(self.rules.in_force(reel.reel_steps)(int(self.before.turn.die), strength))
        return self.effect.amount if self.effect and self.effect.kind == EffectKind.REEL else None

    def catch(self) -> Iterator[Event]:
        old, new = self.old, self.new
        if new.landed_count > old.landed_count:
            card = self.step.action - Outcome.FISH if old.line == NONE else old.line
            fish = self.components.fish[card]
            held = f"and has {new.landed_count} fish"
            yield self.own("land", f"lands the {fish.colour} {fish.species}, {held}")
        if self.after.finisher != self.before.finisher:
            yield self.own("last_round", "is the first to land seven, so this round is the last")
        for colour in (new["items"] > old["items"])[FIRST_HATCH_ITEM:].nonzero()[0]:
            yield self.own(
                "token", f"takes one {self.components.hatch_colours[colour]} hatch token"
            )

    # What comes next

    def hand_over(self) -> Iterator[Event]:
        after = self.after
        has_ended = self.before.turn.stage != Die.UNTAKEN and after.turn.stage == Die.UNTAKEN
        if has_ended and is_in_turn(after) and not self.now.is_silent(after.player):
            yield turn_of(self.now, int(after.player))

    def between_turns(self) -> Iterator[Event]:
        before, after = self.before, self.after
        if is_over(after):
            yield end(self.now)
        elif after.rounds > before.rounds:
            text = f"Round {after.rounds + 1} begins, and the hatch tiles move one column down."
            start = f" Player {after.player} starts, with the lowest total of dice."
            yield Event("round", None, text + start * (not self.now.is_solo))
        elif after.phase == Phase.ROLL and before.phase != Phase.ROLL and not after.rounds:
            yield Event("round", None, "Round 1 begins, with fish and hatch tokens dealt.")
        elif before.phase == Phase.ROLL and after.phase != Phase.ROLL:
            yield Event("roll", None, f"The dice show {listed(self.now.dice())}.")
            yield turn_of(self.now, int(after.player))


def turn_of(scene: Scene, seat: int) -> Event:
    return Event("turn", seat, f"It is {scene.name_of(seat, first=False)}'s turn.")


def _handle(angler: Record) -> tuple[int, int]:
    return angler.handle, angler.laps_left


def _can_match(state: Record) -> bool:
    """Whether some way to go on drifting leads to a strike card. The rules play each out."""
    for row in members(int(cast.drift_rows(state))):
        cast.drift(drifted := state.copy(), row)
        if drifted.phase == Phase.STRIKE or _can_match(drifted):
            return True
    return False
