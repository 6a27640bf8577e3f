"""Version 1's observation: version 0's, less all that can be looked up in the game's constants."""

from fly_envs import observation as full
from fly_envs.components import MAX_MOMENTUM
from kiddfly.authoring import Part, Record, compiled_once, fill_bytes, write_bits

FLIPPED = Part("flipped", (MAX_MOMENTUM,), 1, "This marks the momentum tiles that have side b up.")
PARTS = [
    FLIPPED if part.name == "momentum" else part
    for part in full.CHANGING_PARTS
    if part.name != "board_goals"
]


@compiled_once
def observe(state: Record, table: Record, observer: int, view: Record) -> None:
    fill_bytes(view, 0)
    full.observe_play(state, table, observer, view)
    write_bits(view.flipped, state.flipped)
