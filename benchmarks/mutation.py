"""Every small, mechanical change that can be made to a game's rules."""

import ast
import copy
import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import kiddfly
from kiddfly.core.registry import find_definition

# What plays a game. `check` and `refresh` are the invariants, and so are on trial, not changed.
_PLAY = "reset current_player legal_actions apply_action count_tickets ticket_outcome apply_outcome"
_ROLES = [*_PLAY.split(), "returns", "scores", "is_truncated"]
_OTHER_OPERATOR: dict[type, type] = {
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult},
    **{
        ast.FloorDiv: ast.Mod,
        ast.Mod: ast.FloorDiv,
        ast.LShift: ast.RShift,
        ast.RShift: ast.LShift,
    },
    **{ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.BitXor: ast.BitOr},
    **{ast.And: ast.Or, ast.Or: ast.And, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt},
}


class Mutant(NamedTuple):
    game_id: str
    rule: FunctionType
    kind: str
    name: str
    """The function, and its line before and after. It stays the same as other lines change."""
    tree: ast.Module

    def game(self) -> kiddfly.Game:
        """The game with this one change. It keeps its id, by which the reference is chosen."""
        scope = dict(self.rule.__globals__)
        exec(compile(self.tree, inspect.getfile(self.rule), "exec"), scope)
        stock = find_definition(self.game_id)
        own = stock.rules.replacements  # the rule may be one that stands in for another
        target = next((usual for usual in own if own[usual] is self.rule), self.rule)
        rules = replace(stock.rules, replacements={**own, target: scope[self.rule.__name__]})
        return kiddfly.Game(type("Mutated", (stock,), {"rules": rules}), {})


def _callees(rule: FunctionType) -> Iterator[Any]:
    names = rule.__code__.co_names
    for value in map(rule.__globals__.get, names):
        yield from (
            [getattr(value, name, None) for name in names]
            if isinstance(value, ModuleType)
            else [value]
        )


def _rules_of(game_id: str, package: str) -> list[FunctionType]:
    """Those in the package that play can reach."""
    rules = find_definition(game_id).rules
    found = [*(getattr(rules, role) for role in _ROLES), *rules.replacements.values()]
    for rule in found:
        found += [
            each
            for each in _callees(rule)
            if hasattr(each, "_kiddfly_compiled") and each not in found
        ]
    return [rule for rule in dict.fromkeys(found) if rule.__module__.startswith(package)]


def _change_to(node: ast.AST) -> tuple[str, Callable[[Any], Any]] | None:
    """The kind of change that suits the node, and a function that makes it in a copy."""
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign):
        return "operator", lambda own: setattr(own, "op", _OTHER_OPERATOR[type(own.op)]())
    if isinstance(node, ast.Compare) and type(node.ops[0]) in _OTHER_OPERATOR:
        return "operator", lambda own: own.ops.insert(0, _OTHER_OPERATOR[type(own.ops.pop(0))]())
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        other = not node.value if isinstance(node.value, bool) else node.value + 1
        return "constant", lambda own: setattr(own, "value", other)
    return None


def _can_be_dropped(node: ast.AST) -> bool:
    """A line that has an effect, and that defines no name for a later line."""
    if isinstance(node, ast.Assign):
        return isinstance(node.targets[0], ast.Attribute | ast.Subscript)
    return isinstance(node, ast.AugAssign) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    )


def _edited_trees(tree: ast.Module) -> Iterator[tuple[str, ast.Module]]:
    for index, node in enumerate(ast.walk(tree)):
        changes = [_change_to(node), ("dropped line", _drop) if _can_be_dropped(node) else None]
        for kind, change in filter(None, changes):
            edited = copy.deepcopy(tree)
            change(list(ast.walk(edited))[index])
            yield kind, edited


def _drop(node: ast.AST) -> None:
    node.__class__ = ast.Pass


def mutants_of(game_id: str, package: str) -> Iterator[Mutant]:
    for rule in _rules_of(game_id, package):
        tree = ast.parse(inspect.getsource(rule))
        before = ast.unparse(tree).splitlines()
        for kind, edited in _edited_trees(tree):
            pairs = zip(before, ast.unparse(edited).splitlines(), strict=True)
            old, new = next((old.strip(), new.strip()) for old, new in pairs if old != new)
            yield Mutant(game_id, rule, kind, f"{rule.__name__}: `{old}` to `{new}`", edited)
