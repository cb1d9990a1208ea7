"""A Python file's constructs according to `ast`. As a script, prints those of each file named."""

import ast
import json
import sys
import warnings
from pathlib import Path

from kpt import BRANCH, LOOP, SCOPE

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Constructs:
    def __init__(self, data):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(data)
        self.lines = data.splitlines()
        self.found = {(SCOPE, 1, 1, len(self.lines), len(self.lines) + 1)} if data else set()
        self.block(tree.body, None, len(self.lines))

    def keyword_line(self, keyword, line):
        """The tree has no line for `else`, `case` or `@`, which is at or before this one."""
        while not self.lines[line - 1].lstrip().startswith(keyword):
            line -= 1
        return line

    def add(self, kind, line, body, after=None):
        first, last = body[0].lineno, body[-1].end_lineno
        if getattr(body[0], "decorator_list", None):
            first = self.keyword_line(b"@", body[0].decorator_list[0].lineno)
        self.found.add((kind, line, first, last, (after or last) + 1))

    def arm(self, line, body, end, loop, scope):
        ends = {ast.Break: loop, ast.Continue: loop, ast.Return: scope, ast.Raise: scope}
        self.add(BRANCH, line, body, ends.get(type(body[-1]), end))
        self.block(body, loop, scope)

    def otherwise(self, node, loop, scope):
        if node.orelse:
            line = self.keyword_line(b"else", node.orelse[0].lineno - self.is_below(node.orelse[0]))
            self.arm(line, node.orelse, node.end_lineno, loop, scope)

    def is_below(self, node):
        """Whether a statement has its line to itself."""
        return not self.lines[node.lineno - 1][: node.col_offset].strip()

    def comprehensions(self, statement):
        nodes = [node for node in ast.walk(statement) if isinstance(node, COMPREHENSIONS)]
        for node in nodes:
            line, last = node.lineno, node.end_lineno
            line += last > line and any(
                other.lineno < other.end_lineno == line and other.end_col_offset <= node.col_offset
                for other in nodes
            )
            self.found.add((LOOP, line, line, last, last + 1))

    def block(self, body, loop, scope):
        for node in body:
            if isinstance(node, SCOPES):
                self.add(SCOPE, node.lineno, node.body)
                self.block(node.body, None, node.end_lineno)
            elif isinstance(node, (ast.For, ast.AsyncFor, ast.While)):
                self.add(LOOP, node.lineno, node.body)
                self.block(node.body, node.body[-1].end_lineno, scope)
                self.otherwise(node, loop, scope)
            elif isinstance(node, ast.If):
                self.arm(node.lineno, node.body, node.end_lineno, loop, scope)
                if node.orelse and node.orelse[0].col_offset == node.col_offset:  # elif
                    self.block(node.orelse, loop, scope)
                else:
                    self.otherwise(node, loop, scope)
            elif hasattr(node, "handlers"):
                for handler in node.handlers:
                    end = (node.orelse or node.handlers)[-1].end_lineno
                    self.arm(handler.lineno, handler.body, end, loop, scope)
                self.block(node.body + node.orelse + node.finalbody, loop, scope)
            elif hasattr(node, "cases"):
                for case in node.cases:
                    line = self.keyword_line(b"case", case.pattern.lineno)
                    self.arm(line, case.body, node.end_lineno, loop, scope)
            elif isinstance(node, (ast.With, ast.AsyncWith)):
                self.block(node.body, loop, scope)
            else:
                self.comprehensions(node)


def constructs(path):
    """Each is its kind, line, body, last and next. None if this Python cannot parse the file."""
    try:
        return Constructs(Path(path).read_bytes()).found
    except (SyntaxError, ValueError):
        return None


if __name__ == "__main__":
    for found in map(constructs, sys.argv[1:]):
        print(json.dumps(found if found is None else sorted(found)))
