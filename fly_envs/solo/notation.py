"""A solo position as named fields: the player's are `p0.`, and the Silent Angler's `angler.`."""

from collections.abc import Iterator

from fly_envs.components import Components
from fly_envs.solo import day
from fly_envs.solo.silent import SILENT
from fly_envs.text.forms import Field, Number
from fly_envs.text.notation import Notation
from kiddfly.authoring import Record

_UNUSED = ("discards", "p0.total")


class SoloNotation(Notation):
    def __init__(self, components: Components, max_rounds: int) -> None:
        super().__init__(components, 1, max_rounds, rival="angler")
        self._misses = Number(day.MAX_CASTS * max_rounds)

    def _fields(self, state: Record) -> Iterator[Field]:
        yield from (field for field in super()._fields(state) if field.key not in _UNUSED)
        yield self._tokens_field("angler.", state["anglers"][SILENT])
        yield Field("angler.misses", state, "missed_casts", self._misses, "0")
