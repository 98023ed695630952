"""Turns a row script that only reads and sets named columns into a function from values to values.

No item is then made for a row, and a column is a local variable.
"""

from __future__ import annotations

import ast
import copy
from typing import Any

from penstock_compile import REFLECTIVE, SCOPES
from penstock_items import METHODS, Names

ITEMS = ("_input", "output")
INNER_SCOPES = (*SCOPES, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
LEAVING = (ast.Return, ast.Yield, ast.YieldFrom)


def reaches_items(tree: ast.AST) -> bool:
    """Tell whether code names an item in any way, or could get at one without."""
    for node in ast.walk(tree):
        if not isinstance(node, (ast.Constant, ast.Attribute, ast.keyword)):
            words = [word for _, value in ast.iter_fields(node) for word in (value if isinstance(value, list) else [value])]
            if any(word in (*ITEMS, *REFLECTIVE) for word in words):
                return True
    return False


def constant_text(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def expression(source: str, at: ast.AST) -> ast.expr:
    parsed = ast.parse(source, mode="eval").body
    for node in ast.walk(parsed):
        ast.copy_location(node, at)
    return parsed


class Flattener(ast.NodeTransformer):
    """Replaces the columns of items by variables, and leaves any other use of an item as it is."""

    def __init__(self, read: Names, written: Names, stateless: bool) -> None:
        self._names = {"_input": read, "output": written}
        self._stateless = stateless
        self._scopes: list[ast.AST] = []
        self.set: set[str] = set()
        self.leaves = False

    def variable(self, item: str, column: str) -> str:
        return f"_penstock{item}{self._names[item].order.index(column)}"

    def visit(self, node: ast.AST) -> Any:
        self.leaves |= isinstance(node, LEAVING) and not any(isinstance(scope, SCOPES) for scope in self._scopes)
        if not isinstance(node, INNER_SCOPES):
            return super().visit(node)
        self._scopes.append(node)
        self.generic_visit(node)
        return self._scopes.pop()

    def _column(self, node: ast.expr, owner: ast.expr, spelling: str | None, context: ast.expr_context) -> ast.AST:
        item = owner.id if isinstance(owner, ast.Name) else ""
        column = self._names[item].find(spelling) if item in ITEMS and spelling is not None else None
        # A function or a generator that outlives its row sees the columns of a later one.
        lasts = not self._stateless and any(isinstance(scope, (*SCOPES, ast.GeneratorExp)) for scope in self._scopes)
        if column is None or lasts:
            return self.generic_visit(node)
        name = self.variable(item, column)
        if isinstance(context, ast.Load):
            return expression(name if item == "_input" else f"None if {name} is _penstock_unset else {name}", node)
        if isinstance(context, ast.Store) and item == "output" and not self._scopes:
            self.set.add(column)
            return ast.copy_location(ast.Name(name, context), node)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_column = node.attr not in METHODS and not node.attr.startswith("__")
        return self._column(node, node.value, node.attr if is_column else None, node.ctx)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        return self._column(node, node.value, constant_text(node.slice), node.ctx)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Attribute) and node.func.attr == "get" and len(node.args) == 1 and not node.keywords:
            return self._column(node, node.func.value, constant_text(node.args[0]), ast.Load())
        return self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        read = copy.deepcopy(node.target)
        self.generic_visit(node)
        if isinstance(read, ast.Name) or not isinstance(node.target, ast.Name):
            return node
        # The column stays as it was, which may be unset, if the operation raises.
        column, read.ctx = node.target, ast.Load()
        node.target = ast.copy_location(ast.Name("_penstock_operand", ast.Store()), column)
        before = ast.Assign([node.target], self.visit(read))
        after = ast.Assign([column], expression(node.target.id, column))
        return [ast.copy_location(before, node), node, ast.copy_location(after, node)]

    def _leave_pattern(self, node: ast.AST) -> ast.AST:
        return node  # a pattern compares with a dotted name, but not with a variable

    visit_MatchValue = visit_MatchMapping = visit_MatchClass = _leave_pattern


def flatten(script: ast.Module, read: Names, written: Names, stateless: bool) -> tuple[ast.Module, list[str], list[str]] | None:
    """Return the new script, its parameters and the columns that it returns; or None if it is not so plain.

    A column that a row leaves unset is _penstock_unset.
    """
    flattener = Flattener(read, written, stateless)
    try:
        tree = flattener.visit(copy.deepcopy(script))
    except RecursionError:
        return None
    if flattener.leaves or not flattener.set or reaches_items(tree):
        return None
    columns = [column for column in written.order if column in flattener.set]
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id.startswith("_penstockoutput")}
    returned = [flattener.variable("output", column) for column in columns]
    tree.body[:0] = ast.parse(" = ".join([*sorted(used), "_penstock_unset"])).body
    tree.body += ast.parse(
        "return " + "".join(f"{name}," if stateless else f"_penstock_detach({name})," for name in returned)
    ).body
    return tree, [flattener.variable("_input", column) for column in read.order], columns
