"""One recorded block, and what the command says of it."""

from __future__ import annotations

import contextlib
import functools
import html
import itertools
import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _installation
from ._installation import Error
from ._recorder import PATIENCE_SECONDS, recorder

NOTHING = "the block made no GPU call"
ONLY_CUDA = (
    " through CUDA. OpenCL, Vulkan, OpenGL and Taichi on the CPU are seen only in a process that "
    "starts under kprobe: `kprobe run --profiler-api -- jupyter lab`, or python, or pytest"
)
FRAME = (
    '<iframe title="kprobe report" sandbox="allow-scripts" srcdoc="{}" '
    'style="width: 100%; height: 720px; border: 0"></iframe>'
)
numbers = itertools.count(1)


class OverBudget(AssertionError):
    """A block has broken a budget."""


class Run:
    """The recording of a block. It can be read once the block has ended."""

    def __init__(self) -> None:
        self._recording: Path | Error = Error("the block has not ended yet")
        self._span = ""

    @functools.cached_property
    def trace(self) -> Path:
        """A file that lasts until Python ends; `save` keeps it."""
        if isinstance(self._recording, Error):
            raise self._recording
        path = recorder().folder / f"block-{next(numbers)}.kpt"
        _installation.run("export", self._recording, "--cut", self._span, "-o", path)
        return path

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the trace, for `kprobe compare` or any other command."""
        self._explain("json")  # which stores the native lines in it
        shutil.copyfile(self.trace, path)

    def _explain(self, format: str, *options: str) -> str:
        return _installation.run("report", self.trace, "--format", format, *options).stdout

    @functools.cached_property
    def json(self) -> dict[str, Any]:
        """The process's entry in `kprobe report --format json`."""
        process: dict[str, Any] = json.loads(self._explain("json"))["processes"][0]
        return process

    def text(self, *options: str) -> str:
        """The report, with any options of `kprobe report`, such as "--tree"."""
        return self._explain("text", *options) + self._hint()

    def html(self, *options: str) -> str:
        """The report as a page that stands alone."""
        return self._explain("html", *options)

    def _hint(self) -> str:
        is_blind = not self.json["calls"] and not recorder().is_preloaded
        return f"\nkprobe: {NOTHING}{ONLY_CUDA}\n" if is_blind else ""

    def report(self, *options: str) -> None:
        """Shows the report: as a page in a notebook, and otherwise as text."""
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if not hasattr(shell, "kernel") or not self.json["calls"]:
            print(self.text(*options), end="")
            return
        page = FRAME.format(html.escape(self.html(*options)))
        sys.modules["IPython.display"].display(
            {"text/plain": self.text(*options), "text/html": page}, raw=True
        )

    def check(self, *options: str, **budgets: float) -> None:
        """Raises OverBudget where `kprobe check` would fail: `run.check(scalar_reads=0)`."""
        __tracebackhide__ = True
        limits = [f"--max={key}={most}" for key, most in budgets.items()]
        done = _installation.run("check", self.trace, *limits, *options, allowed=(0, 1))
        if done.returncode:
            raise OverBudget(f"a budget is broken\n{done.stdout}")


@contextlib.contextmanager
def profile() -> Iterator[Run]:
    """Records the GPU calls of every thread while the block runs.

    It waits for the GPU before the block and after it.
    """
    run, patience = Run(), PATIENCE_SECONDS
    recorder().begin()
    start = time.monotonic_ns()
    try:
        yield run
    except BaseException:
        patience = 1  # the GPU may have failed, or be why Ctrl-C was pressed
        raise
    finally:
        recording = recorder().end(patience)
        run._span = f"{start}:{time.monotonic_ns()}"
        run._recording = recording or Error(NOTHING + ("" if recorder().is_preloaded else ONLY_CUDA))
