"""Real notebooks, on the stand-in driver."""

import html
import re
import sys

import interpreters
import kpt
import pytest
from documents import visit
from notebooks import execute, printed, shown
from standin import record_script
from support import KPROBE, kprobe, report, run
from test_python_module import BARE

SETUP = "from gpu import *\nimport frameworks\nstep = kernel('step')\nlaunch(step)"
TRAIN = """def train(steps, token):
    unseen = "a line that no stack has"
    for _ in range(steps):
        launch(step)
        frameworks.cupy_read()  # größe"""
CALL = """for epoch in range(2):
    train(40, token="hunter2")"""


def test_magic_in_a_kernel_that_was_started_bare(tmp_path):
    magic = """%%kprobe
total = 0
for _ in range(60):
    launch(step)
    frameworks.cupy_read()
    total += 1
total"""
    counts = "print(_kprobe.json['counts']['kernels'], _kprobe.json['findings'][0]['site']['file'])"
    cells = [SETUP, "%load_ext kprobe", magic, counts, magic, counts, TRAIN, "%%kprobe\n" + CALL]
    _, outputs = execute(tmp_path, cells, BARE)
    for number in 3, 5:
        text = shown(outputs[number - 1], "text/plain")
        assert f"loop at cell {number}, line 3" in text and text.endswith("\n60")
        assert f"cell {number}, line 5 reads 1 scalar per step" in text
        assert printed(outputs[number]) == f"60 cell {number}\n"
    assert "cell 7, line 5 reads 1 scalar per step" in shown(outputs[7], "text/plain")

    (page,) = re.findall(r'srcdoc="([^"]*)"', shown(outputs[7], "text/html"))
    seen = visit(html.unescape(page), "return document.body.innerText", tmp_path)
    assert "cell 7, line 5" in seen and "frameworks.cupy_read()  # größe" in seen
    assert not re.search(r"\d{6,}\.py", seen) and "hunter2" not in page


def test_error_in_the_cell_fails_it(tmp_path):
    done, _ = execute(tmp_path, [SETUP, "%load_ext kprobe", "%%kprobe\n1 / 0"], BARE, status=1)
    assert "ZeroDivisionError" in done.stderr and "line 2" in done.stderr


def test_cells_under_kprobe_run(tmp_path):
    prefix = [KPROBE, "run", "-o", "traces", "--"]
    done, _ = execute(tmp_path, [SETUP, TRAIN, CALL], BARE, prefix)
    assert "cell 2, line 5 reads 1 scalar per step" in " ".join((done.stdout + done.stderr).split())
    (trace,) = (tmp_path / "traces").glob("*.kpt")
    assert report(trace, "--loop", "cell 2, line 4")["counts"]["scalar_reads"] == 80
    listing = kprobe("report", trace, "--source").stdout
    assert "for _ in range(steps):" in listing and "frameworks.cupy_read()" in listing
    strings = "".join(map(str, kpt.read(trace).strings))
    assert 'token="***"' in strings and "hunter2" not in strings and "no stack has" not in strings


def test_terminal_gets_text(tmp_path):
    loop = "for _ in range(30):\n    launch(step); frameworks.cupy_read()"
    cells = [SETUP, "%load_ext kprobe", "%%kprobe\n" + loop]
    script = "from IPython import InteractiveShell as S\n"
    script += (
        f"for cell in {cells!r}: S.instance().run_cell(cell, store_history=True).raise_error()"
    )
    done = run([sys.executable, "-c", script], {**BARE, "IPYTHONDIR": tmp_path}, cwd=tmp_path)
    assert "cell 3, line 3 reads 1 scalar per step" in done.stdout


AS_IPYTHON = """
    import linecache, sys, types
    shell = types.SimpleNamespace(compile=types.SimpleNamespace(_filename_map={}))
    module = sys.modules["IPython.core.interactiveshell"] = types.ModuleType("shell")
    module.InteractiveShell = types.SimpleNamespace(_instance=shell)
    init()
    step = kernel("step")
    for number in range(1, 101):
        name = f"/tmp/ipykernel_1/{number}.py"
        lines = ["sum(range(50_000))\\n", "for _ in range(3):\\n", "    launch(step)\\n"]
        if number % 10:
            linecache.cache[name] = (0, None, lines, name)
            shell.compile._filename_map[name] = number
        exec(compile("".join(lines), name, "exec"))
"""


@pytest.mark.parametrize("version", interpreters.VERSIONS)
def test_cells_in_every_python(tmp_path, version):
    """The sampler meets cells too, on a thread unknown to Python. Every tenth has no text."""
    python = interpreters.find(version) or pytest.skip(f"needs Python {version}")
    recording = record_script(tmp_path, AS_IPYTHON, python, virtual=False)
    files = {site["file"] for site in recording.report()["sites"] if site["launches"] == 3}
    assert files == {f"cell {n}" if n % 10 else f"/tmp/ipykernel_1/{n}.py" for n in range(1, 101)}
