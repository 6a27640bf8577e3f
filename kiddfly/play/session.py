"""A game among people and policies, apart from how it is shown."""

import copy
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kiddfly.core.events import Event
from kiddfly.core.game import Game, State, end_of
from kiddfly.core.records import GameRecord, step_text
from kiddfly.engine.streams import checked_seed
from kiddfly.play.moves import only_begins_a_move, ply_from, replayed, turns_of
from kiddfly.play.seats import PERSON, note_for, recorded_seats, recorded_seed
from kiddfly.policies import Decisions, Policy
from kiddfly.policies.interface import as_policy
from kiddfly.support.arrays import action_array
from kiddfly.support.interrupts import checkpoint


class Session:
    """`seats` has PERSON or a policy's name for each seat, and `policies` has those policies."""

    def __init__(
        self,
        record: GameRecord,
        seats: Sequence[str],
        policies: Mapping[str, Policy],
        seed: int | None,
    ) -> None:
        self.seats, self.policies, self.plies = list(seats), policies, list(replayed(record))
        self.people = [seat for seat, name in enumerate(seats) if name == PERSON]
        self._start, self._seed = (
            next(record.states()),
            checked_seed(recorded_seed(record) if seed is None else seed),
        )
        self._first_record = GameRecord.from_actions(self._start, [])
        earlier = recorded_seats(record) or seats
        replaced = [seat for seat, name in enumerate(seats) if name != earlier[seat]]
        # Whatever seed the record was played with, what came of it comes again.
        self._recorded = {n: ply for n, ply in enumerate(self.plies) if ply.player not in replaced}

    @property
    def game(self) -> Game:
        return self._start.game

    @property
    def state(self) -> State:
        return self.plies[-1].after if self.plies else self._start

    @property
    def awaits_person(self) -> bool:
        return self.state.current_player() in self.people

    @property
    def awaits_others(self) -> bool:
        return not (self.state.is_terminal() or self.awaits_person)

    @property
    def last_decision(self) -> int | None:
        """The place in `plies` of a person's latest move, or with no person of the latest turn."""
        if not self.people:
            return max((turn[0] for turn in turns_of(self.plies)), default=None)
        latest_first = reversed(range(len(self.plies)))
        last = next((n for n in latest_first if self.plies[n].player in self.people), None)
        return last and last - only_begins_a_move(self.plies[last - 1])

    def snapshot(self) -> "Session":
        other = copy.copy(self)
        other.plies = list(self.plies)
        return other

    def _random(self, purpose: str) -> random.Random:
        """The same at the same step, so that undoing a move does not roll the dice afresh."""
        return random.Random(f"{self._seed} {purpose} {len(self.plies)}")

    def policy_seed(self) -> int:
        return self._random("policy").getrandbits(63)

    def play(self, action: int) -> None:
        self.plies.append(ply_from(self.state, action))

    def play_another(self) -> None:
        """Play one step that is not a person's."""
        state, recorded = self.state, self._recorded.get(len(self.plies))
        if recorded and recorded.before == state:
            self.plies.append(recorded)
        elif state.is_chance_node():
            outcomes, odds = zip(*state.chance_outcomes(), strict=True)
            self.play(self._random("chance").choices(outcomes, odds)[0])
        else:
            policy = self.policies[self.seats[state.current_player()]]
            with as_policy(policy).lock():  # a user's function waits for any call that was given up
                checkpoint()
                self.play(int(action_array(policy(Decisions(state, self.policy_seed())), 1)[0]))

    def undo(self) -> bool:
        """Go back to the `last_decision`, and say whether there was one."""
        if (last := self.last_decision) is not None:
            del self.plies[last:]
        return last is not None

    def result(self) -> Event:
        """The game must be over."""
        events = self.plies[-1].events if self.plies else []
        return next((event for event in events if event.kind == "end"), None) or end_of(self.state)

    def headline(self) -> str:
        """The result as it concerns those at the screen."""
        winner = self.result().player
        if winner is None or len(self.people) != 1:
            return "The game is over"
        return "You win" if winner in self.people else "You lose"

    def record(self) -> GameRecord:
        """Its moves are not played again, as it is saved after every one."""
        steps = tuple(step_text(self.game, ply.player, ply.action) for ply in self.plies)
        seed = self._seed if self.game.max_chance_outcomes() else None
        note, end = note_for(self.seats, seed), self.state.to_text()
        return replace(self._first_record, steps=steps, note=note, end=end)
