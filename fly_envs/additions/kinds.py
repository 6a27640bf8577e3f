"""How a variant describes a new kind of effect or goal."""

import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from kiddfly.authoring import InputError, Record, compiled, compiled_like, listed, plain_word

MAX_KINDS = 10
MAX_CHOICES = MAX_DRAWS = 54  # the choices of all effects must fit beside the other actions


def is_legal(hand: Record) -> bool:
    """The signature of an effect's `is_legal`."""
    return False


def perform(hand: Record) -> None:
    """The signature of an effect's `perform`."""


def times_met(catch: Record) -> int:
    """The signature of a goal's `times_met`."""
    return 0


def _check_name_and_words(name: Any, words: Any, keys: Sequence[str]) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"[a-z][a-z0-9_]{0,31}", name)):
        raise InputError(f"the name of a new kind looks like my_kind, not {name!r}")
    if name != plain_word(name):
        raise InputError(f"files would spell {name} as {plain_word(name)}, so name it that")
    if not (isinstance(words, str) and words.strip() and words.isprintable()):
        raise InputError(f"the words of {name} must be one line of text, not {words!r}")
    if unknown := [key for key in re.findall(r"\{(.*?)\}", words) if key not in keys]:
        places = listed(f"{{{key}}}" for key in keys)
        raise InputError(f"the words of {name} may hold {places}, but not {{{unknown[0]}}}")


def _checked_texts(subject: str, given: Any, most: int) -> tuple[str, ...]:
    if isinstance(given, str) or not isinstance(given, Sequence):
        raise InputError(f"{subject} must be a list, not {given!r}")
    if len(given) > most:
        raise InputError(f"{subject} may be up to {most}, not {len(given):,}")
    texts = tuple(map(str, given))
    for text in texts:
        if not re.fullmatch(r"[a-z0-9]+", text) or texts.count(text) > 1:
            raise InputError(
                f"{subject} must be different numbers or lower-case words, which {text!r} is not"
            )
    return texts


@dataclass(frozen=True)
class NewEffect:
    """A NewEffect defines a new kind of effect for Freshwater Fly's momentum tiles and skills.

    Pass it to `kiddfly.variant` in the list `add`. Both of its functions are compiled. They take a
    `hand`, which is a record of what the effect can read and change. docs/variants.md lists its
    fields.

    Attributes:
        name: The name by which a components file refers to the effect.
        words: The description that players see. If it contains `{amount}`, a components file must
            give the effect an amount, which is filled in there.
        is_legal: `is_legal(hand)` returns whether the effect can be used. It is called for each of
            the choices.
        perform: `perform(hand)` carries out the effect by changing the hand.
        choices: The labels of the alternatives among which the player chooses first, if any.
        draws: The labels of the equally likely outcomes from which chance then draws, if any.
    """

    name: str
    words: str
    _: KW_ONLY
    is_legal: Callable[[Record], bool]
    perform: Callable[[Record], None]
    choices: Sequence[str | int] = ()
    draws: Sequence[str | int] = ()

    def __post_init__(self) -> None:
        _check_name_and_words(self.name, self.words, ["amount"])
        vars(self).update(
            is_legal=compiled_like(is_legal, self.is_legal),
            perform=compiled_like(perform, self.perform),
            choices=_checked_texts(f"the choices of {self.name}", self.choices, MAX_CHOICES),
            draws=_checked_texts(f"the draws of {self.name}", self.draws, MAX_DRAWS),
        )


@dataclass(frozen=True)
class NewGoal:
    """A NewGoal defines a new kind of scoring goal for Freshwater Fly.

    Pass it to `kiddfly.variant` in the list `add`.

    Attributes:
        name: The name by which a components file refers to the goal.
        words: The description that players see after the points, as in "3 for WORDS". If it
            contains `{of}` or `{size}`, a components file must give those values, which are filled
            in there.
        times_met: `times_met(catch)` returns how many times a player meets the goal, and the result
            is clipped to the range 0 to 99. The function is compiled. docs/variants.md lists the
            fields of a `catch`.
    """

    name: str
    words: str
    _: KW_ONLY
    times_met: Callable[[Record], int]

    def __post_init__(self) -> None:
        _check_name_and_words(self.name, self.words, ["of", "size"])
        vars(self).update(times_met=compiled_like(times_met, self.times_met))


def by_kind(first: int, functions: Sequence[Callable[..., Any]]) -> Callable[[int, Record], Any]:
    """One compiled function of a kind and a record, from one for each kind from `first` on."""
    own, *others = functions
    if not others:
        return compiled(lambda kind, record: own(record))
    later = by_kind(first + 1, others)
    return compiled(lambda kind, record: own(record) if kind == first else later(kind, record))
