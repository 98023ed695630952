"""Turns a script into a function whose top-level names behave as those of a module would."""

# ruff: noqa: S102 - running the user's code is the job

from __future__ import annotations

import ast
import builtins
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
REFLECTIVE = ("_ctx", "eval", "exec", "globals", "locals", "vars")  # can reach output without naming it
LIBRARIES = ("numpy", "pandas", "polars", "pyarrow")
STANDARD = getattr(sys, "stdlib_module_names", ())


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Make room to go through a long chain of elif, each of which is nested in the one before."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 6000))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


class Splicer(ast.NodeTransformer):
    """Puts the text of variables into string constants, where it can only ever be data."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._texts = texts

    def _splice(self, node: ast.Constant, special: str) -> ast.Constant:
        if isinstance(node.value, bytes):
            text = ast.Constant(node.value.decode(errors="surrogateescape"))
            node.value = str(self._splice(text, "").value).encode(errors="surrogateescape")
        elif isinstance(node.value, str) and "_penstock_variable_" in node.value:
            import re

            doubled = str.maketrans({character: character * 2 for character in special})
            node.value = re.sub("|".join(self._texts), lambda found: self._texts[found[0]].translate(doubled), node.value)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return self._splice(node, "")

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant):
            node.left, node.right = self._splice(node.left, "%"), self.visit(node.right)
            return node
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "format" and isinstance(node.value, ast.Constant):
            node.value = self._splice(node.value, "{}")
            return node
        return self.generic_visit(node)


class Rescoper(ast.NodeTransformer):
    """Points "global" at the script's own names, unless they are among those that last."""

    def __init__(self, lasting: set[str]) -> None:
        self._lasting = lasting
        self._depth = 0
        self.declared: set[str] = set()
        self.star_imports: list[ast.stmt] = []

    def visit(self, node: ast.AST) -> Any:
        self._depth += isinstance(node, SCOPES)
        result = super().visit(node)
        self._depth -= isinstance(node, SCOPES)
        return result

    def visit_Global(self, node: ast.Global) -> list[ast.stmt]:
        own = [name for name in node.names if name not in self._lasting]
        lasting = [name for name in node.names if name in self._lasting]
        self.declared.update(own)
        statements: list[ast.stmt] = [ast.Pass()]
        if self._depth and own:
            statements.append(ast.Nonlocal(own))
        if self._depth and lasting:
            statements.append(ast.Global(lasting))
        return [ast.copy_location(statement, node) for statement in statements]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if not self._depth:
            node.simple = 0  # lets the name be declared global
        return self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if node.names[0].name != "*" and node.module != "__future__":
            return node
        self.star_imports.append(node)  # allowed only in a module
        return ast.copy_location(ast.Pass(), node)


class Disambiguator(ast.NodeTransformer):
    """Where a column has the name of a method, makes item.items the column and item.items() the method."""

    def __init__(self, shared: set[str]) -> None:
        self._shared = shared

    def _through(self, helper: str, node: ast.Attribute) -> Any:
        self.generic_visit(node)
        if node.attr not in self._shared or not isinstance(node.ctx, ast.Load):
            return node
        return ast.copy_location(ast.Call(ast.Name(helper, ast.Load()), [node.value, ast.Constant(node.attr)], []), node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        return self._through("_penstock_column", node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not isinstance(node.func, ast.Attribute):
            return self.generic_visit(node)
        node.func = self._through("_penstock_method", node.func)
        node.args, node.keywords = list(map(self.visit, node.args)), list(map(self.visit, node.keywords))
        return node


def only_names_columns(trees: list[ast.Module], columns: list[str]) -> bool:
    """Tell whether output is reached only as output.column, spelt exactly and never deleted."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    plain = {
        node.value
        for node in nodes
        if isinstance(node, ast.Attribute) and node.attr in columns and not isinstance(node.ctx, ast.Del)
    }
    return not any(
        isinstance(node, ast.Name) and (node.id in REFLECTIVE or node.id == "output" and node not in plain) for node in nodes
    )


def imports_only_standard(tree: ast.Module) -> bool:
    nodes = list(ast.walk(tree))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return all(module.partition(".")[0] in STANDARD for module in modules)


def leading_libraries(tree: ast.Module) -> list[str]:
    """Return the modules of table libraries that a script imports before it does anything else."""
    modules: list[str] = []
    for node in tree.body:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules.append(node.module or "")
        else:
            break
    harmless = takewhile(lambda module: module.partition(".")[0] in (*LIBRARIES, *STANDARD), modules)
    return [module for module in harmless if module.partition(".")[0] in LIBRARIES]


@deep_recursion()
def parse(name: str, text: str, texts: dict[str, str]) -> ast.Module:
    tree: ast.Module = Splicer(texts).visit(ast.parse(text, name))
    return tree


def run_setup(name: str, tree: ast.Module, namespace: dict[str, Any]) -> set[str]:
    """Run the setup, and return the names that it binds or may bind."""
    given = dict(namespace)
    with deep_recursion():
        code = compile(tree, name, "exec", dont_inherit=True)
    exec(code, namespace)
    declared = {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
    return declared | {name for name, value in namespace.items() if name not in given or given[name] is not value}


@deep_recursion()
def define(
    name: str, tree: ast.Module, namespace: dict[str, Any], lasting: set[str], parameters: list[str]
) -> Callable[..., Any]:
    """Return the script as a function."""
    rescoper = Rescoper(lasting)
    body = rescoper.visit(tree).body

    def build(prologue: list[str]) -> types.FunctionType:
        module = ast.parse(f"def _penstock_script({', '.join(parameters)}): " + "; ".join(prologue))
        function: Any = module.body[0]
        function.body += body
        module.body[:0] = rescoper.star_imports
        exec(compile(module, name, "exec", dont_inherit=True), namespace)
        script: types.FunctionType = namespace.pop("_penstock_script")
        return script

    prologue = ["global " + ", ".join(sorted(lasting)), *(f"{own}: object" for own in sorted(rescoper.declared))]
    code = build(prologue).__code__
    # As in a module, a name that hides another has that one's value until it is assigned.
    namespace["_penstock_outer"] = lambda own: namespace[own] if own in namespace else getattr(builtins, own)
    for own in sorted({*code.co_varnames, *code.co_cellvars}):
        if own in namespace or hasattr(builtins, own):
            prologue.append(f"{own} = _penstock_outer({own!r})")
    script = build(prologue)
    script.__code__ = script.__code__.replace(co_name="<module>")
    return script
