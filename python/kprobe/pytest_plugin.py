"""The fixture `kprobe_budget`. pytest finds it once kprobe is installed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

import pytest

from ._run import Run, profile


@contextlib.contextmanager
def budget(*options: str, **budgets: float) -> Iterator[Run]:
    __tracebackhide__ = True
    with profile() as run:
        yield run
    run.check(*options, **budgets)


@pytest.fixture
def kprobe_budget() -> Callable[..., contextlib.AbstractContextManager[Run]]:
    """`with kprobe_budget(scalar_reads=0):` fails the test if the block breaks a budget."""
    return budget
