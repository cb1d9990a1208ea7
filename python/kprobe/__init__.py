"""Says why a block of GPU code is slower than native, on which line, and what a fix would gain.

with kprobe.profile() as run:
    train()
run.report()
"""

from ._installation import Error
from ._notebook import load_ipython_extension
from ._run import OverBudget, Run, profile

__all__ = ["Error", "OverBudget", "Run", "load_ipython_extension", "profile"]
