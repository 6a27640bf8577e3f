"""What the bots and models that look ahead share."""

from typing import Any

from kiddfly.compiler.bits import WORD_BITS, lowest_bit
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.engine import play
from kiddfly.engine.rules import TERMINAL, Record, rules

NONE = -1


@compiled
def next_legal(state: Record, table: Record, after: int) -> int:
    """The legal action that follows `after`, which may be NONE; NONE follows the last."""
    words = rules.legal_actions(state, table)
    for index in range(len(words)):
        passed = max(after + 1 - index * WORD_BITS, 0)
        if passed < WORD_BITS and words[index] >> passed:
            return index * WORD_BITS + passed + lowest_bit(words[index] >> passed)
    return NONE


@compiled_once
def next_candidate(state: Record, table: Record, after: int) -> int:
    """Like `next_legal`, less the pointless. The first always counts, so that there is one."""
    action = next_legal(state, table, after)
    while after != NONE and action != NONE and rules.is_pointless(state, table, action):
        action = next_legal(state, table, action)
    return action


@compiled_once
def estimate_returns(state: Record, table: Record, out: Any) -> None:
    play.write_returns(state, table, out)
    if rules.current_player(state) != TERMINAL:
        rules.evaluate(state, table, out)
