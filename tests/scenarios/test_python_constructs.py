"""A Python source's scopes, loops and branches: the scanner, and what of them a trace holds."""

import json
import os
import random
import signal
import sysconfig
import textwrap
from pathlib import Path

import interpreters
import pytest
import syntax
from kpt import BRANCH, LOOP, SCOPE
from standin import WAIT_FOR_TRACE, record_script
from support import BUILD, line_of, run

AWKWARD = r'''
import os  # it's a "comment": (
text = """if x:
    \""" for y in z: \\"""; raw = r'\'' + 'a\
if b:'
match = case = {1: 2}
match[1]: int = 3
match (case)
@print([n for n in "ab"])
def f(a: int = {1: 2}[1], *, b=lambda: 0) -> lambda: 0:
    for x in a[1:2], [y for y in b]: f(); continue
    while n := (
        a
    ): \
        g()
    else:
        return
    for x in a:

        # a comment before the body
  # and one further out
        if lambda y=lambda: 0: y:
            break
        elif"a": x = 1; continue;
        elif x: raise
        else:
            if x:
                return
        for y in x:
            pass
        else:
            break
        try:
            x = [1for y in x
                 ] + [[z for z in y
                       ] for y in x
                      ]
        except (A, B):
            pass
        except C: continue
        else:
            f(y for y in f"{x!r:>{a}} {{ {x:#x} \N{DIGIT ONE} {[n for n in a]}" rf"\{a}\N{a}")
        finally:
            with a as b: pass
class Größe:
    @staticmethod

    async def g():
        async for x in y:
            async with x:
                if x: \
                    pass
# the end
'''
NEWER = r"""
match f"{x["a"]:{"b"}} {f'{'#'}'} { # it's
        [y for y in x]
}", t"{"("}":
    case {"a": 1} if (lambda: 0)(): pass
    case [
        1
    ]:
        match = case
    case _:
        try: pass
        except* A: pass
def f[T: int](): pass
"""


def scan(paths):
    lines = run([BUILD / "tests/unit/print-constructs", *paths]).stdout.splitlines()
    return [set(map(tuple, json.loads(line))) for line in lines]


def scan_text(directory, data):
    (directory / "text.py").write_bytes(data)
    return scan([directory / "text.py"])[0]


def test_lines_of_each_kind(tmp_path):
    text = """\
        def f():
            for x in (a,
                      b):
                if x:
                    continue
                elif y: return
                else:
                    g(z for z in x)
                h()
            h()
    """
    assert scan_text(tmp_path, textwrap.dedent(text).encode()) == {
        (SCOPE, 1, 1, 10, 11),
        (SCOPE, 1, 2, 10, 11),
        (LOOP, 2, 4, 9, 10),
        (BRANCH, 4, 5, 5, 10),
        (BRANCH, 6, 6, 6, 11),
        (BRANCH, 7, 8, 8, 9),
        (LOOP, 8, 8, 8, 9),
    }


def test_sample_of_the_standard_library():
    library = Path(sysconfig.get_path("stdlib"))
    paths = random.Random(1).sample(sorted(library.glob("*.py")), 40)
    assert dict(zip(paths, scan(paths))) == {path: syntax.constructs(path) for path in paths}


@pytest.mark.parametrize(
    "data",
    [
        AWKWARD.encode(),
        AWKWARD.rstrip().removesuffix("\n# the end").encode(),
        AWKWARD.replace("\n", "\r\n").encode(),
        AWKWARD.replace("\n", "\r").encode(),
        AWKWARD.replace("    ", "\t").encode(),
        AWKWARD.replace("\n    for", "\n  \f    for").encode(),
        AWKWARD.encode("utf-8-sig"),
        ("# coding: latin-1" + AWKWARD).encode("latin-1"),
    ],
    ids=["plain", "no-newline", "crlf", "cr", "tabs", "form-feeds", "bom", "latin-1"],
)
def test_awkward_text(tmp_path, data):
    found = scan_text(tmp_path, data)
    assert found == syntax.constructs(tmp_path / "text.py")


def test_newer_syntax(tmp_path):
    python = interpreters.find("3.14") or pytest.skip("needs Python 3.14")
    found = scan_text(tmp_path, NEWER.encode())
    expected = json.loads(run([python, "-B", syntax.__file__, tmp_path / "text.py"]).stdout)
    assert found == set(map(tuple, expected))


@pytest.mark.parametrize(
    "text",
    [
        "x = (",
        "x = (]",
        "x = 'a\n'",
        'x = """',
        "x = f'{a'",
        "x = \\ 1",
        "x = '\0'",
        "if x:\ny",
        "if x\n  y",
        "if x:\n    y\n  z",
        "x\n  y",
        "x\nelse:\n  y",
        "if x:\n  break",
        "match x:\n  y",
        "(" * 5000,
        "".join(" " * depth + "if x:\n" for depth in range(500)) + " " * 500 + "y",
    ],
    ids=lambda text: ascii(text[:16]),
)
def test_text_that_cannot_be_followed_has_none(tmp_path, text):
    assert not scan_text(tmp_path, f"for a in b: c\n{text}\n".encode())


def test_text_cut_anywhere_gives_lines_in_order(tmp_path):
    data = (AWKWARD + NEWER).encode()
    paths = [tmp_path / f"{size}.py" for size in range(len(data))]
    for size, path in enumerate(paths):
        path.write_bytes(data[:size])
    found = set().union(*scan(paths))
    assert found and all(0 < line <= body <= last < after for _, line, body, last, after in found)


def recorded(trace, path):
    rows = [row for row in trace.constructs if trace.strings[row.file] == str(path)]
    return sorted((row.kind, row.line, row.body, row.last, row.next) for row in rows)


STEPS = """
    import os, signal
    init()
    k = kernel("k")
    def unused():
        for i in k: pass
    for step in range(20):
        if step < 0:
            continue
        if step < 0:
            unused()
        launch(k)
        if step % 10 == 9:
            sync()
"""
STEPS_CONSTRUCTS = [(LOOP, 8, 9, 15, 16), (BRANCH, 9, 10, 10, 16), (BRANCH, 14, 15, 15, 16)]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("pass", 0),
        ("os._exit(3)", 3),
        ("os.kill(os.getpid(), signal.SIGTERM)", -signal.SIGTERM),
        ("raise KeyboardInterrupt", -signal.SIGINT),
        ("os.execv('/bin/true', ['true'])", 0),
        ("os.fork() and os.wait()", 0),
    ],
)
def test_trace_has_what_bears_on_its_lines_once(tmp_path, ending, status):
    trace = record_script(tmp_path, f"{STEPS}    {ending}\n", status=status).records()
    assert recorded(trace, tmp_path / "script.py") == [(SCOPE, 1, 1, 16, 17), *STEPS_CONSTRUCTS]


@pytest.mark.parametrize("version", interpreters.VERSIONS)
def test_address_grows_along_a_line(tmp_path, version):
    """The interpreter specialises each of these calls after a while, which moves it."""
    body = """
        init()
        k = kernel("k")
        class Model:
            def __getitem__(self, _): launch(k)
            value = property(lambda self: launch(k))
        def steps():
            while True: yield launch(k)
        model, each = Model(), steps()
        for _ in range(200):
            launch(k); model[0]; model.value; next(each); launch(k)  # here
    """
    python = interpreters.find(version) or pytest.skip(f"needs Python {version}")
    trace = record_script(tmp_path, body, python).records()
    line, addresses = line_of(tmp_path / "script.py", "# here"), []
    for call in trace.calls:
        frame = trace.frames[call.python_stack - 1]
        while frame.caller:
            frame = trace.frames[frame.caller - 1]
        addresses += [frame.address] * (frame.line == line)
    assert addresses[0] and addresses == sorted(set(addresses)) * 200 and len(addresses) == 1000


def test_line_that_is_only_sampled(tmp_path):
    body = """
        import time
        init()
        for _ in range(1):
            time.sleep(0.3)
    """
    trace = record_script(tmp_path, body, virtual=False).records()
    assert (LOOP, 5, 6, 6, 7) in recorded(trace, tmp_path / "script.py")


def test_edit_during_the_run_changes_nothing(tmp_path):
    body = """
    init()
    k = kernel("k")
    launch(k)
    wait_for_count("launches", 1)
    import select; select.select([], [], [], 1)  # time.sleep would go by the virtual clock
    open(__file__, "w").write("pass")
    for _ in range(2): launch(k)
    """
    trace = record_script(tmp_path, WAIT_FOR_TRACE + body).records()
    last = (WAIT_FOR_TRACE + body).rstrip().count("\n") + 2
    assert (LOOP, last, last, last, last + 1) in recorded(trace, tmp_path / "script.py")


def test_files_that_are_not_read(tmp_path):
    """The FIFO's writer would go on if anyone opened it."""
    os.mkfifo(tmp_path / "fifo")
    for name, size in [("fits", 4 << 20), ("large", (4 << 20) + 1)]:
        (tmp_path / name).write_text("for _ in [0]: launch(k)\n".ljust(size, "#"))
    body = """
        import os, threading, time
        writer = threading.Thread(target=open, args=("fifo", "w"), daemon=True)
        writer.start()
        init()
        k = kernel("k")
        for name in "fifo", "/dev/zero", "large", "fits":
            exec(compile("launch(k)", name, "exec"))
        time.sleep(0.3)
        assert writer.is_alive()
    """
    trace = record_script(tmp_path, body).records()
    named = {trace.strings[row.file] for row in trace.constructs}
    assert named & {"fifo", "/dev/zero", "large", "fits"} == {"fits"}


def test_more_constructs_than_are_kept(tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.py").write_text("if k: k\n" * (9000 + number))
    body = """
        init()
        k = kernel("k")
        for line in 1, 9000:
            for number in range(8):
                exec(compile("\\n" * (line - 1) + "launch(k)", f"{number}.py", "exec"))
    """
    trace = record_script(tmp_path, body).records()
    for number in range(8):
        assert recorded(trace, f"{number}.py") == [
            (SCOPE, 1, 1, 9000 + number, 9001 + number),
            (BRANCH, 1, 1, 1, 2),
            (BRANCH, 9000, 9000, 9000, 9001),
        ]
