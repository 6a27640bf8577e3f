"""A Griffe extension that adjusts what mkdocstrings reads from the source. mkdocs.yml loads it."""

import re

import griffe

_GUIDE = re.compile(r"docs/([\w/]+\.md)")


class Kiddfly(griffe.Extension):
    def on_instance(self, *, obj, **_):
        """Link each guide that a docstring names. All pages of the reference are in docs/api."""
        if obj.docstring:
            obj.docstring.value = _GUIDE.sub(r"[\g<0>](../\1)", obj.docstring.value)

    def on_function_instance(self, *, func, **_):
        """Hide private parameters, and give defaults by value."""
        func.parameters = griffe.Parameters(*[p for p in func.parameters if p.name[0] != "_"])
        for parameter in func.parameters:
            if str(parameter.default).startswith("DEFAULT_"):
                value = griffe.dynamic_import(f"{func.module.path}.{parameter.default}")
                parameter.default = repr(value)
