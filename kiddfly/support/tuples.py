"""Named tuples that have gained attributes. A further field would break code that unpacks them."""

from typing import Any, Self, TypeVar

_Tuple = TypeVar("_Tuple")


class WithExtras:
    """List it before a NamedTuple among a class's bases. The class gives each extra a default."""

    def _replace(self, **changes: Any) -> Self:
        changed: Self = super()._replace(**changes)  # type: ignore[misc]
        return with_extras(changed, **vars(self))


def with_extras(value: _Tuple, **extras: Any) -> _Tuple:
    vars(value).update(extras)
    return value
