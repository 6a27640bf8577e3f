"""Every public name has a docstring, which names each of its arguments."""

import inspect
import re
from functools import cached_property

from tests.release import interface


def documented():
    """Each public function, class and property. Constants and fields have no docstring to read."""
    for name, value in interface.public_objects():
        if getattr(value, "__name__", "").startswith("_") and not name.endswith("__"):
            continue  # the default of a field
        is_our_class = inspect.isclass(value) and interface.is_ours(value)
        is_property = isinstance(value, property | cached_property)
        if is_our_class or is_property or interface.parameters(value) is not None:
            yield name, value, inspect.getdoc(value) or ""


def test_each_is_a_phrase_on_one_line_or_is_written_in_sentences():
    def is_prose(text):
        if "\n" not in text:
            return re.fullmatch(r"[A-Z`].*\.", text)
        summary = " ".join(text.partition("\n\n")[0].split())
        return re.fullmatch(r"[A-Z`]\S*( \S+){3,}\.", summary) and text.endswith(".")

    assert [name for name, _, text in documented() if not is_prose(text)] == []


def test_each_names_its_arguments():
    def is_named(parameter, text):
        return re.search(rf"`\**{parameter}\b|^ +{parameter}: ", text, re.MULTILINE)

    unnamed = [
        f"{name}: {parameter}"
        for name, value, text in documented()
        for parameter in interface.parameters(value) or []
        if parameter not in ("self", "cls")
        and parameter[0] != "_"
        and not is_named(parameter, text)
    ]
    assert unnamed == []
