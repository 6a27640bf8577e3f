"""The public names with their signatures, and the commands with their flags, as plain data."""

import dataclasses
import importlib
import inspect
from functools import partial

import typer.main

from kiddfly.cli import app

MODULES = [
    "kiddfly",
    "kiddfly.arena",
    "kiddfly.authoring",
    "kiddfly.drawing",
    "kiddfly.exact",
    "kiddfly.fuzz",
    "kiddfly.policies",
    "kiddfly.training",
    "kidd_envs",
    "fly_envs",
]
WITHOUT_ALL = {
    "kiddfly.strategies": ["games", "states"],
    "kidd_envs.strategies": ["decks"],
    "fly_envs.strategies": ["components"],
    "kidd_envs.loyal_captain_v0": ["env", "raw_env"],
    "kidd_envs.quedah_merchant_v0": ["env", "raw_env"],
    "kidd_envs.madagascar_v0": ["env", "raw_env"],
    "fly_envs.freshwater_fly_v0": ["env", "raw_env"],
}
PROTOCOLS = {"__call__", "__len__", "__iter__", "__getitem__", "__setitem__"}
NOT_PUBLIC = {"internal"}
REQUIRED = "<required>"
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith(("kidd", "fly_envs"))


def public_objects(modules=(*MODULES, *WITHOUT_ALL)):
    """Each public name with what it stands for, the members of our classes too."""
    for module_name in modules:
        module = importlib.import_module(module_name)
        for name in WITHOUT_ALL.get(module_name) or module.__all__:
            value = getattr(module, name)
            yield f"{module_name}.{name}", value
            if inspect.isclass(value) and is_ours(value):
                for member, found in _members(value).items():
                    yield f"{module_name}.{name}.{member}", found


def _members(cls):
    found = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        found |= dict.fromkeys(vars(base).get("__annotations__", {})) | dict(vars(base))
    return {
        name: getattr(value, "__func__", value)
        for name, value in found.items()
        if name in PROTOCOLS or not (name.startswith("_") or name in NOT_PUBLIC)
    }


def parameters(value):
    """A row of name, kind and default for each, or None for what is not a function of ours."""
    is_function = inspect.isfunction(value) or inspect.isclass(value)
    if not (isinstance(value, partial) or (is_function and is_ours(value))):
        return None
    if inspect.isclass(value) and not (
        is_ours(value.__init__) or dataclasses.is_dataclass(value) or issubclass(value, tuple)
    ):
        return None
    return [
        [p.name, p.kind.name, REQUIRED if p.default is p.empty else _default(p.default)]
        for p in inspect.signature(value).parameters.values()
    ]


def _default(value):
    return "<function>" if callable(value) else repr(value)


def _describe(value):
    if isinstance(value, int | str) or value.__class__ is tuple:
        return {"value": repr(value)}
    described = {"parameters": parameters(value)}
    described["is_a_fields_default"] = (
        hasattr(value, "_kiddfly_compiled") and value.__name__[0] == "_"
    )
    if inspect.isclass(value):
        described["bases"] = [base.__name__ for base in value.__mro__[1:-1]]
        if issubclass(value, tuple):
            described["value"] = repr(value._fields)  # a new field would break unpacking
    return {key: entry for key, entry in described.items() if entry}


def names(*modules):
    return {name: _describe(value) for name, value in public_objects(*modules)}


def commands():
    group = typer.main.get_command(app)
    return {
        f"{name} {spelling}".strip(): [p.required, p.nargs, p.multiple, repr(p.default)]
        for name, command in {"": group, **group.commands}.items()
        for place, p in enumerate(command.params)
        for spelling in (p.opts if p.param_type_name == "option" else [f"argument {place}"])
    }


def breaks(old, new):
    """The ways in which a program written for the old description could fail on the new."""
    if old.get("value") != new.get("value"):
        yield f"it was {old.get('value')}, and is {new.get('value')}"
    for base in set(old.get("bases", [])) - set(new.get("bases", [])):
        yield f"it is no longer a {base}"
    before, after = old.get("parameters") or [], new.get("parameters") or []
    for place, row in enumerate(before):
        is_positional = row[1].startswith("POSITIONAL")
        kept = row[:2] if row[2] == REQUIRED else row  # a required one may gain a default
        if all(
            now[: len(kept)] != kept
            for now in (after[place : place + 1] if is_positional else after)
        ):
            yield f"the parameter {row[0]} is gone, moved or changed"
    if new.get("is_a_fields_default") and not before:
        return
    for name, kind, default in after:
        is_new = all(name != row[0] for row in before)
        if is_new and default == REQUIRED and kind not in VARIADIC:
            yield f"the new parameter {name} is required"
