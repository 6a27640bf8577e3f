"""A command's output files, each of which is claimed before the work begins."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from kiddfly.errors import DataFileError
from kiddfly.storage.writing import replaceable, sole_writer, writing_to

Force = Annotated[
    bool, typer.Option("--force", help="Replace an output file that this job did not write.")
]


@contextmanager
def claimed(
    path: Path | None, force: bool, is_own: Callable[[Path], bool] = lambda _: False
) -> Iterator[None]:
    """Hold the file, if it can be written and is new, or `is_own` says that this job wrote it."""
    if path is None:
        yield
        return
    target = replaceable(path)
    with sole_writer(path):
        with writing_to(path):
            if target.exists() and not (force or is_own(target)):
                raise DataFileError(
                    f"{path} already exists, and is not known to be from this job; "
                    "choose another name, or replace it with --force"
                )
        yield
