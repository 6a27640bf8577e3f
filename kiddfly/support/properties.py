"""Properties that were added to a released class, whose subclasses may already use their names."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from builtins import property as overridable
else:

    class overridable(property):
        """A property that gives way to whatever is assigned to it."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is not None and self.fget.__name__ in vars(instance):
                return vars(instance)[self.fget.__name__]
            return super().__get__(instance, owner)

        def __set__(self, instance: Any, value: Any) -> None:
            vars(instance)[self.fget.__name__] = value


__all__ = ["overridable"]
