"""Mistakes that someone could well make in the rules, each as one replacement of text."""

from typing import NamedTuple


class Bug(NamedTuple):
    game: str
    file: str
    name: str
    right: str
    wrong: str

    def planted_in(self, source: str) -> str:
        if source.count(self.right) != 1:
            raise ValueError(f"{self.file} no longer has this just once: {self.right}")
        return source.replace(self.right, self.wrong)


def _kidd(game: str, *rows: tuple[str, str, str]) -> list[Bug]:
    return [Bug(f"{game}_v0", f"kidd_envs/rules/{game}.py", *row) for row in rows]


def _fly(module: str, *row: str) -> Bug:
    return Bug("freshwater_fly_v0", f"fly_envs/rules/{module}.py", *row)


BUGS = [
    *_kidd(
        "loyal_captain",
        (
            "an enemy's back closes a path too",
            "closed = step_forward(table, state.tokens[1 - seat])",
            "closed = arrivals_from(table, spaces_of(state.tokens[1 - seat]))",
        ),
        ("no self-capture", "    if placing:  #", "    if False:  #"),
        ("a group is freed only one token deep", "shut_in ^= freed", "return shut_in ^ freed"),
        (
            "the limit comes before a win",
            "    if not state.arrivals:\n        common.end",
            "    if not state.arrivals and state.turns < table.max_turns:\n        common.end",
        ),
    ),
    Bug(
        "loyal_captain_v0",
        "kidd_envs/bitboards.py",
        "a lookup reads past its table, harmlessly",
        "range(len(unions_by_chunk))",
        "range(len(unions_by_chunk) + 1)",
    ),
    Bug(
        "loyal_captain_v0",
        "kidd_envs/observation.py",
        "the mover is shown a reserve of -1",
        "view.reserve[offset] = state.reserve[seat]",
        "view.reserve[offset] = state.reserve[seat] - (seat == observer == state.player)",
    ),
    *_kidd(
        "quedah_merchant",
        (
            "a rescue with no way out",
            "rescues = laden_enemies & ~ends & step_backward(table, ends)",
            "rescues = laden_enemies & ~ends",
        ),
        ("a prisoner is left behind", "(carries | captures) << space", "captures << space"),
        (
            "a laden token captures",
            "if state.laden >> space & 1 or not reached",
            "if not reached",
        ),
        (
            "the space just left still blocks",
            "empty = common.empty_slots(state) | slots_at(space)",
            "empty = common.empty_slots(state)",
        ),
        (
            "an enemy's fresh token prevents placing",
            "if state.tokens[seat] & HATCH_SLOTS and",
            "if common.all_tokens(state) & HATCH_SLOTS and",
        ),
        (
            "a deadlock goes to the wrong player",
            "Phase.DEADLOCK, state.player)",
            "Phase.DEADLOCK, 1 - state.player)",
        ),
    ),
    *_kidd(
        "madagascar",
        (
            "a capture from the front",
            "& (empty | enemies)",
            "& (empty | common.slots_of(spaces_of(enemies)))",
        ),
        ("heights do not add up", "[space_of(slot)] += height", "[space_of(slot)] = height"),
        (
            "a tower lands on its own side",
            "common.all_tokens(state) & ~state.tokens[seat]",
            "common.all_tokens(state) & ~slots_at(space)",
        ),
        (
            "a draw though the mover could go on",
            "for _ in range(table.players):",
            "for _ in range(table.players - 1):",
        ),
        (
            "a flag counts as one",
            "walk(table, slot, state.heights[space], empty)",
            "walk(table, slot, state.heights[space] - 4 * (state.heights[space] > 5), empty)",
        ),
    ),
    _fly("reel", "a lap is counted twice", "laps_left -= laps", "laps_left -= 2 * laps"),
    _fly("reel", "drag outlasts its fish", "handle = angler.drag = 0", "handle = 0"),
    _fly(
        "rounds",
        "discarded tokens are not returned",
        "state.discards[colour] += state.tiles[0, colour]",
        "state.discards[colour] = state.tiles[0, colour]",
    ),
    _fly(
        "rounds", "a tied start goes to the last seat", "dice_total < state", "dice_total <= state"
    ),
    _fly(
        "chance",
        "strike cards are shuffled back in",
        "STRIKE_CARDS - int(state.cast.misses)",
        "STRIKE_CARDS - int(state.cast.misses > 2) * 3",
    ),
    _fly(
        "scoring",
        "a rival keeps a lost goal",
        "if seat == state.player or items & table.contested_items:",
        "if seat == state.player:",
    ),
    _fly("scoring", "a tie for most pays nobody", "goal) > own:", "goal) > own - (other != seat):"),
    _fly(
        "effects", "a used tile is not flipped", "    flip_momentum(state)\n    state", "    state"
    ),
]
