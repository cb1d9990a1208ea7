"""`%load_ext kprobe`, and `%%kprobe` at the top of a cell."""

from __future__ import annotations

import ast
import shlex
import sys
from typing import Any

from ._installation import Error
from ._run import profile


def run_cell(shell: Any, line: str, body: str) -> Any:
    """IPython's own run_cell would swallow errors, and number the lines from the second."""
    options = shlex.split(line)
    text = f"# %%kprobe {line}".rstrip() + "\n" + body
    code = shell.transform_cell(text)
    name = shell.compile.cache(code, len(shell.history_manager.input_hist_raw) - 1, raw_code=text)
    tree = shell.transform_ast(shell.compile.ast_parse(code, filename=name))
    shown = tree.body.pop().value if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    statements = shell.compile(tree, name, "exec")
    last = shown and shell.compile(ast.Expression(shown), name, "eval")
    with profile() as run:
        exec(statements, shell.user_global_ns, shell.user_ns)
        value = last and eval(last, shell.user_global_ns, shell.user_ns)
    shell.user_ns["_kprobe"] = run
    try:
        run.report(*options)
    except Error as error:
        print(f"kprobe: {error}", file=sys.stderr)
    return None if body.rstrip().endswith(";") else value


def load_ipython_extension(shell: Any) -> None:
    def kprobe(line: str, body: str) -> Any:
        """Runs the cell and reports on it, with any options of `kprobe report`.

        The variable _kprobe then holds its kprobe.Run.
        """
        return run_cell(shell, line, body)

    shell.register_magic_function(kprobe, "cell")
