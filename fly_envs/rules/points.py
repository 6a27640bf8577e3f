"""The rules that a variant may replace."""

from kiddfly.authoring import compiled

FINESSE_FOR_RESTING = 2


@compiled
def may_change_die(is_used: bool) -> bool:
    """May finesse and effects change the die that was taken? Ruling: only until it is used.

    Changing a used die changes only the player's dice total, which decides who starts a round.
    """
    return not is_used


@compiled
def reel_steps(pips: int, strength: int) -> int:
    """How far does a die turn the reel? Its pips less the fish's strength, which drag makes 0."""
    return pips - strength


@compiled
def finesse_for_resting(pips: int) -> int:
    """How much finesse does resting with this die bring? Always 2. Less than 0 counts as 0."""
    return FINESSE_FOR_RESTING


@compiled
def meets_most(own: int, best_rival: int) -> bool:
    """Is a `most` goal met with this count? Yes, if it is above 0 and no rival's is higher."""
    return own > 0 and own >= best_rival


POINTS = (may_change_die, reel_steps, finesse_for_resting, meets_most)
