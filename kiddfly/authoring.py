"""All that a game package needs from kiddfly. docs/new_game.md shows how they fit."""

from kiddfly.compiler.bits import (
    count_bits,
    gather_bits,
    lowest_bit,
    members,
    nonzero_bits,
    nth_bit,
    without_lowest_bit,
    write_bits,
)
from kiddfly.compiler.memory import copy_into, fill_bytes, spare_like
from kiddfly.compiler.specialise import compiled, compiled_like, compiled_once
from kiddfly.core.definition import Definition, ReturnSpec, Symmetry, TurnCounter
from kiddfly.core.events import Event, Guide, Step
from kiddfly.core.options import ChoiceOption, FileOption, IntegerOption, Option, OverrideOption
from kiddfly.drawing.page import Overlay
from kiddfly.engine.entities import Entities, clipped
from kiddfly.engine.rules import (
    CHANCE,
    COUNT_WIDTH,
    TERMINAL,
    Part,
    Record,
    Rules,
    action_bits,
    named,
    observation_dtype,
    record_dtype,
    when,
    write_count,
)
from kiddfly.envs.registration import GameEnv, make_aec, register_environments
from kiddfly.errors import InputError, blaming
from kiddfly.storage.positions import read_list, read_number, refuse_unknown_fields, write_list
from kiddfly.storage.typed import entries, top_level
from kiddfly.support.checks import one_of, whole_number
from kiddfly.support.text import aligned, counted, folded, listed, plain_word

__all__ = [
    "CHANCE",
    "COUNT_WIDTH",
    "TERMINAL",
    "ChoiceOption",
    "Definition",
    "Entities",
    "Event",
    "FileOption",
    "GameEnv",
    "Guide",
    "InputError",
    "IntegerOption",
    "Option",
    "Overlay",
    "OverrideOption",
    "Part",
    "Record",
    "ReturnSpec",
    "Rules",
    "Step",
    "Symmetry",
    "TurnCounter",
    "action_bits",
    "aligned",
    "blaming",
    "clipped",
    "compiled",
    "compiled_like",
    "compiled_once",
    "copy_into",
    "count_bits",
    "counted",
    "entries",
    "fill_bytes",
    "folded",
    "gather_bits",
    "listed",
    "lowest_bit",
    "make_aec",
    "members",
    "named",
    "nonzero_bits",
    "nth_bit",
    "observation_dtype",
    "one_of",
    "plain_word",
    "read_list",
    "read_number",
    "record_dtype",
    "refuse_unknown_fields",
    "register_environments",
    "spare_like",
    "top_level",
    "when",
    "whole_number",
    "without_lowest_bit",
    "write_bits",
    "write_count",
    "write_list",
]
