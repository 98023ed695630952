"""Run snippets on CPython: a JSON list of sources comes in, and a list of their results goes out."""

# ruff: noqa: S102, BLE001 - running any snippet and recording what it raises is the job

import ast
import contextlib
import io
import json
import sys
import warnings


def result_of(prelude: str, source: str) -> str:
    printed = io.StringIO()
    names: dict[str, object] = {"__name__": "__main__"}
    exec(prelude, names)
    try:
        tree = ast.parse(source)
        last = tree.body[-1]
        value = None
        with contextlib.redirect_stdout(printed):
            if isinstance(last, ast.Expr):
                exec(compile(ast.Module(tree.body[:-1], []), "snippet", "exec"), names)
                value = eval(compile(ast.Expression(last.value), "snippet", "eval"), names)
            else:
                exec(compile(tree, "snippet", "exec"), names)
        outcome = repr(value)
    except SyntaxError:
        outcome = "raises SyntaxError"
    except Exception as raised:
        outcome = f"raises {type(raised).__name__}: {raised}".strip()
    return (f"prints {printed.getvalue()!r}\n" if printed.getvalue() else "") + outcome


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    first, *sources = json.load(sys.stdin)
    json.dump([result_of(first, source) for source in sources], sys.stdout)
