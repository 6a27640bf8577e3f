"""The errors that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager

_MAX_MESSAGE_LENGTH = 2000


class InputError(ValueError):
    """An argument, option, position or file that the caller supplied is not valid.

    It is a subclass of ValueError. Not every error is an InputError: for example, stepping an
    environment before it is reset raises RuntimeError.
    """


class KeywordError(InputError, TypeError):
    """A keyword that this game does not take. Trainers try again without it on a TypeError."""


class IllegalActionError(InputError):
    """This InputError means that an action is illegal, out of range, or not an integer."""


class IllegalInBatchError(IllegalActionError):
    """One action of several is illegal."""

    def __init__(self, index: int, complaint: str) -> None:
        super().__init__(index, complaint)
        self.index, self.complaint = index, complaint

    def __str__(self) -> str:
        return f"at index {self.index}, {self.complaint}"


class DataFileError(InputError):
    """This InputError means that a file cannot be read or written, or has invalid contents."""


class NotFiniteError(InputError):
    """A model has given NaN or an infinity, which in training means that it has diverged."""


class RuleError(InputError):
    """A game's code has a mistake. The message gives the file, the line and the function."""


class EndlessLoop(RuntimeError):
    """A rule that was being watched has gone round one loop too often."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Return a context manager that says which file or entry an InputError is about.

    An InputError that is raised inside the `with` block is raised again as a DataFileError, whose
    message starts with `source`. The blocks can be nested.
    """
    try:
        yield
    except RuleError:  # that is no fault of the file's
        raise
    except InputError as error:
        raise DataFileError(f"{source}: {shortened(str(error), _MAX_MESSAGE_LENGTH)}") from None
    except RecursionError:
        raise DataFileError(f"{source}: its lists or tables are nested too deeply") from None


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} ... {text[-length // 2 :]}"
