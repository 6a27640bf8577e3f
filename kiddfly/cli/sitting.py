"""A game that a person plays, alone or against a policy, apart from how it is shown."""

import random
import re
from typing import NamedTuple

from kiddfly.policies import Decisions, Policy
from kiddfly.records import GameRecord, actions_of
from kiddfly.state import State
from kiddfly.support.arrays import action_array

_NOTE = "A person in seat {} against {}"
_NOTE_ALONE = "A person playing alone"


class Move(NamedTuple):
    before: State
    action: int | None
    after: State


def seat_and_opponent(record: GameRecord) -> tuple[int, str | None] | None:
    """Those of a record that a sitting saved."""
    if record.note == _NOTE_ALONE:
        return 0, None
    found = re.fullmatch(_NOTE.format(r"(\d)", "(.+)"), record.note)
    return (int(found[1]), found[2]) if found else None


class Sitting:
    def __init__(self, record: GameRecord, seat: int, against: str | None, seed: int) -> None:
        self.seat, self.against, self._seed = seat, against, seed
        self._start, *later = states = list(record.states())
        self.moves = list(map(Move, states, actions_of(record), later))

    @property
    def state(self) -> State:
        return self.moves[-1].after if self.moves else self._start

    def _random(self, purpose: str) -> random.Random:
        """The same at the same step, so that undoing a move does not roll the dice afresh."""
        return random.Random(f"{self._seed} {purpose} {len(self.moves)}")

    def play(self, action: int) -> None:
        self.moves.append(Move(self.state, action, self.state.child(action)))

    def ask(self, policy: Policy) -> int:
        answers = policy(Decisions(self.state, self._random("policy").getrandbits(63)))
        action = int(action_array(answers, 1)[0])
        self.state.child(action)  # raises if it is not legal
        return action

    def play_others(self, policy: Policy | None) -> None:
        """Until the person is to move, or the game is over. A one-player game needs no policy."""
        while not self.state.is_terminal() and self.state.current_player() != self.seat:
            if self.state.is_chance_node():
                outcomes, odds = zip(*self.state.chance_outcomes(), strict=True)
                self.play(self._random("chance").choices(outcomes, odds)[0])
            else:
                assert policy is not None
                self.play(self.ask(policy))

    def undo(self) -> bool:
        """Go back to the person's last decision, and say whether there was one."""
        own = [n for n, move in enumerate(self.moves) if move.before.current_player() == self.seat]
        if own:
            del self.moves[own[-1] :]
        return bool(own)

    def record(self) -> GameRecord:
        actions = [move.action for move in self.moves]
        note = _NOTE_ALONE if self.against is None else _NOTE.format(self.seat, self.against)
        return GameRecord.from_actions(self._start, actions, note)
