"""A game that a person plays, alone or against policies, apart from how it is shown."""

import copy
import itertools
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from kiddfly.core.game import FORFEIT, Game, Pool, State
from kiddfly.core.loading import paying_in
from kiddfly.core.records import GameRecord, action_in, step_text
from kiddfly.engine.rules import CHANCE
from kiddfly.engine.streams import checked_seed
from kiddfly.policies import Decisions, Policy
from kiddfly.policies.interface import as_policy
from kiddfly.support.arrays import action_array
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.text import listed, printable

DEFAULT_OPPONENT = DEFAULT_ADVISER = "mcts:1000"

_NOTE = "A person in seat {} against {}"
_NOTE_ALONE = "A person playing alone"
_AND = " and "
_MOST_TOLD = 20


class Move(NamedTuple):
    before: State
    action: int | None
    after: State

    @property
    def player(self) -> int:
        return self.before.current_player()


def moves_of(record: GameRecord) -> list[Move]:
    states = list(record.states())
    return list(map(Move, states, map(action_in, states, record.steps), states[1:]))


def in_words(state: State, action: int | None) -> str:
    """An action or a chance outcome that is possible in `state`. None is a forfeit."""
    if action is None:
        return FORFEIT
    definition = state.game.definition
    describe = definition.describe_outcome if state.is_chance_node() else definition.describe_action
    return printable(describe(state.internal.records[0], action))


def with_rewards(state: State, options: Mapping[str, Any]) -> State:
    """The same position, under these values of the options that change only the rewards."""
    return State(paying_in(options, Pool([state.game]))[0], *state.internal)


def score_change(before: State, after: State) -> str:
    """To follow a step's text, so that a capture or a catch does not pass unseen."""
    return "" if after.scores() == before.scores() else f" (scores now {listed(after.scores())})"


def narrated(moves: Iterable[Move]) -> Iterator[tuple[int, str]]:
    """A line for each run of steps by one player or by chance, with whose they are."""
    for player, group in itertools.groupby(moves, lambda move: move.player):
        run = list(group)
        told = [in_words(m.before, m.action) + score_change(m.before, m.after) for m in run]
        if len(told) > _MOST_TOLD:
            is_setup = player == CHANCE and run[0].before == run[0].before.game.new_initial_state()
            shortened = [f"{len(told) - _MOST_TOLD} steps, then", *told[-_MOST_TOLD:]]
            told = ["the game is set up"] if is_setup else shortened
        yield player, ("Chance: " if player == CHANCE else f"Player {player}: ") + "; ".join(told)


def recorded_seating(record: GameRecord) -> tuple[int, list[str]] | None:
    """The person's seat and the other seats' policies, if a session saved the record."""
    others = record.game.num_players - 1
    if record.note == _NOTE_ALONE and not others:
        return 0, []
    if not (found := re.fullmatch(_NOTE.format(r"(\d)", "(.+)"), record.note)):
        return None
    names = found[2].split(_AND)
    return int(found[1]), names if len(names) == others else [found[2]] * others


def default_seat(record: GameRecord) -> int:
    recorded = recorded_seating(record)
    return recorded[0] if recorded else max(record.final_state().current_player(), 0)


class Session:
    """`opponents` names the policy in each other seat, in order, and `policies` has them."""

    def __init__(
        self,
        record: GameRecord,
        seat: int,
        opponents: Sequence[str],
        policies: Mapping[str, Policy],
        seed: int | None,
    ) -> None:
        self.seat = whole_number("seat", seat, 0, record.game.num_players - 1)
        others = [other for other in range(record.game.num_players) if other != self.seat]
        self.opponents = dict(zip(others, opponents, strict=True))
        self.policies, self.moves = policies, moves_of(record)
        self._start, self._seed = next(record.states()), checked_seed(seed)
        self._first_record = GameRecord.from_actions(self._start, [])

    @property
    def game(self) -> Game:
        return self._start.game

    @property
    def state(self) -> State:
        return self.moves[-1].after if self.moves else self._start

    @property
    def against(self) -> str:
        names = list(self.opponents.values())
        return names[0] if len(set(names)) == 1 else _AND.join(names)

    @property
    def awaits_others(self) -> bool:
        return not self.state.is_terminal() and self.state.current_player() != self.seat

    @property
    def last_decision(self) -> int | None:
        """The place in `moves` of the person's latest one."""
        latest_first = reversed(range(len(self.moves)))
        return next((n for n in latest_first if self.moves[n].player == self.seat), None)

    def snapshot(self) -> "Session":
        other = copy.copy(self)
        other.moves = list(self.moves)
        return other

    def _random(self, purpose: str) -> random.Random:
        """The same at the same step, so that undoing a move does not roll the dice afresh."""
        return random.Random(f"{self._seed} {purpose} {len(self.moves)}")

    def policy_seed(self) -> int:
        return self._random("policy").getrandbits(63)

    def play(self, action: int) -> None:
        self.moves.append(Move(self.state, action, self.state.child(action)))

    def ask(self, policy: Policy) -> int:
        with as_policy(policy).lock():  # a user's function waits for any call that was given up
            checkpoint()
            return int(action_array(policy(Decisions(self.state, self.policy_seed())), 1)[0])

    def play_another(self) -> None:
        """Play one step that is not the person's."""
        if self.state.is_chance_node():
            outcomes, odds = zip(*self.state.chance_outcomes(), strict=True)
            self.play(self._random("chance").choices(outcomes, odds)[0])
        else:
            self.play(self.ask(self.policies[self.opponents[self.state.current_player()]]))

    def undo(self) -> bool:
        """Go back to the person's last decision, and say whether there was one."""
        if (last := self.last_decision) is not None:
            del self.moves[last:]
        return last is not None

    def verdict(self) -> str:
        own, result = self.state.returns()[self.seat], ""
        outcomes = with_rewards(self.state, self.game.definition.win_options).returns()
        if self.game.return_spec.zero_sum and any(outcomes) and not self.state.is_truncated():
            result = "You win. " if outcomes[self.seat] == max(outcomes) else "You lose. "
        if any(scores := self.state.scores()):
            result += f"The scores are {listed(scores)}. "
        amount = f"{own:+.4g}" if own else "0"
        return f"The game ended ({self.state.ending()}). {result}Your return is {amount}."

    def record(self) -> GameRecord:
        """Its moves are not played again, as it is saved after every one."""
        steps = tuple(step_text(self.game, move.player, move.action) for move in self.moves)
        note = _NOTE.format(self.seat, self.against) if self.opponents else _NOTE_ALONE
        return replace(self._first_record, steps=steps, note=note, end=self.state.to_text())
