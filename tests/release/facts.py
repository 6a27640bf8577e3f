"""What an object holds or does, as plain data that can be stored as JSON and compared later.

Results are read by the names of their attributes, and arrays by their values. So no fact depends on
a repr, a message, an array's type, or a result's being a tuple.
"""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping

import numpy as np

TOLERANCE = 1e-4  # float32 arithmetic stays well within it
_FEW = 12

ATTRIBUTES = {
    "Balance": "win_share mean_return decisions endings",
    "BatchStep": "observation action_mask player rewards terminated truncated final_observation",
    "Blunder": "position played best value regret turns_to_end",
    "Dataset": "observation action_mask action player game_index pool_index rewards terminated "
    "truncated returns",
    "Difference": "mean_return win_rate score",
    "Estimate": "value low high",
    "Failure": "found_by game_index original_steps record",
    "FuzzReport": "games decisions coverage seconds failure",
    "Game": "id num_players options",
    "Grade": "positions kept regret by_value by_turns blunders",
    "GradeReport": "game positions seed grades",
    "GuidedResult": "action action_weights value values proved",
    "Pairing": "share mean_return games distinct_games verdict",
    "Played": "deal seating truncated returns decisions seconds scores fingerprint",
    "Reached": "uniform weighted",
    "Rollout": "observation action_mask player game_index action log_prob value reward advantage "
    "value_target games_ended games_truncated pool_index",
    "RolloutResult": "returns decisions truncated ending_counts seconds seed endings pool_index "
    "distinct_games final_states dataset",
    "Score": "positions kept regret",
    "SearchResult": "action value proved",
    "Tally": "wins draws losses truncations",
}


def named(value, names):
    """Those attributes that it has. The first release lacks some, and `differences` misses none."""
    return {name: getattr(value, name) for name in names.split() if hasattr(value, name)}


def digest(data):
    return hashlib.sha256(json.dumps(plain(data), sort_keys=True).encode()).hexdigest()[:12]


def brief(values):
    """A few numbers as they are, whole ones as a digest, and others as two weighted sums."""
    array = np.asarray(values)
    if array.size <= _FEW:
        return array.tolist()
    if array.dtype.kind != "f" or (array == array.round()).all():
        hashed = hashlib.sha256(array.astype("<i8").tobytes()).hexdigest()[:12]
        return f"{'x'.join(map(str, array.shape))} {hashed}"
    waves = np.cos(np.outer([1, 2.5], np.arange(array.size)))
    sums = (waves * array.ravel()).sum(axis=1) / math.sqrt(array.size)
    return {"shape": list(array.shape), "sums": sums.round(7).tolist()}


def columns(rows):
    """Dicts with the same keys, as one array for each key."""
    rows = list(rows)
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def _position(text):
    """Without the game's id, which is a fact of its own."""
    return text and text.partition(" ")[2]


def _states(states):
    return {
        "games": sorted({state.game.id for state in states}),
        "positions": digest([_position(state.to_text()) for state in states]),
    }


def _record(record):
    ends = [_position(record.start), _position(record.end)]
    return {**named(record, "game note"), "steps": digest([record.steps, ends])}


_READERS = {
    "State": lambda state: _states([state]),
    "StateBatch": _states,
    "GameRecord": _record,
    "Deck": lambda deck: digest(deck.to_data()),
    "Components": lambda box: digest(box.to_data()),
}


def plain(value):
    kind = type(value).__name__
    if isinstance(value, np.ndarray | np.generic):
        return brief(value)
    if isinstance(value, float):
        return round(value, 9) + 0.0
    if value is None or isinstance(value, str | int):
        return value
    if kind in _READERS:
        return plain(_READERS[kind](value))
    if kind in ATTRIBUTES:
        return plain(named(value, ATTRIBUTES[kind]))
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    assert isinstance(value, Iterable), f"ATTRIBUTES does not say how to read a {kind}"
    return [plain(entry) for entry in value]


def differences(expected, found, tolerance=TOLERANCE, path=""):
    """A line for each expected fact that is not found. An object may have gained others."""
    if isinstance(expected, dict) and isinstance(found, dict):
        pairs = [(key, expected[key], found.get(key, "<missing>")) for key in expected]
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        pairs = zip(range(len(found)), expected, found, strict=True)
    else:
        are_numbers = isinstance(expected, int | float) and isinstance(found, int | float)
        is_same = expected == found or (are_numbers and abs(expected - found) <= tolerance)
        return [] if is_same else [f"{path}: it was {expected}, and is {found}"]
    return [
        line
        for key, old, new in pairs
        for line in differences(old, new, tolerance, f"{path}/{key}")
    ]
