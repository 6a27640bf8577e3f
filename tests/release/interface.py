"""The public names, with what each stands for."""

import dataclasses
import importlib
import inspect
import re
from functools import partial

from tests.helpers import ROOT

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
    "fly_envs.freshwater_fly_v1": ["env", "raw_env"],
    "fly_envs.freshwater_fly_solo_v0": ["env", "raw_env"],
}
PROTOCOLS = {"__call__", "__len__", "__iter__", "__getitem__", "__setitem__"}
NOT_PUBLIC = re.search(r"!\^\((.*)\)", (ROOT / "mkdocs.yml").read_text())[1].split("|")
"""The members that only kiddfly's own modules use, which the reference leaves out."""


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
    """The names of its parameters, or None for what is not a function of ours."""
    is_function = inspect.isfunction(value) or inspect.isclass(value)
    if not (isinstance(value, partial) or (is_function and is_ours(value))):
        return None
    if inspect.isclass(value) and not (
        is_ours(value.__init__) or dataclasses.is_dataclass(value) or issubclass(value, tuple)
    ):
        return None
    return list(inspect.signature(value).parameters)
