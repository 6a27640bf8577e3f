"""Stored work is taken up again only if its inputs are what they were."""

import warnings
from collections.abc import Mapping

from kiddfly.errors import DataFileError
from kiddfly.support.user_code import UNKNOWN

Digests = Mapping[str, str | None]
"""By what a message calls each input, such as "the policy mine:play"."""


def require_unchanged(work: object, stored: Digests, now: Digests, assume_unchanged: bool) -> None:
    """An input that has no `stored` digest is from a release that kept none, and is trusted."""
    faults = []
    for name, digest in now.items():
        if digest is None:
            continue
        if (earlier := stored.get(name)) is None:
            message = f"{work} has no digest of {name}, which is taken to be unchanged"
            warnings.warn(message, stacklevel=2)
        elif UNKNOWN in (earlier, digest):
            faults.append(f"{name} may have changed, as its contents cannot be known")
        elif earlier != digest:
            faults.append(f"{name} has changed")
    if faults and not assume_unchanged:
        raise DataFileError(
            f"{work} cannot be resumed: {'; '.join(faults)}. Give another --out, or if nothing "
            "that matters is different, --assume-unchanged (assume_unchanged=True)"
        )
