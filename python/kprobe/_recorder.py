"""Opens and closes a block, through the functions of preload/core/blocks.c."""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import shutil
import tempfile
import threading
import time
from pathlib import Path

from . import _installation
from ._installation import Error

DONE, BUSY, FAILED = range(3)
PATH_MAX = 4096
PATIENCE_SECONDS = 30


class Recorder:
    """There is one in a process. Its folder holds the blocks' traces until the process ends."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL(None)
        self.is_preloaded = hasattr(self.library, "kprobe_begin")
        if not self.is_preloaded:
            _installation.run("calibrate", "--if-needed")
            self.library = ctypes.CDLL(str(_installation.library()))
        self.folder = Path(tempfile.mkdtemp(prefix="kprobe-")).resolve()
        self.open_block = threading.Lock()
        atexit.register(self.close, os.getpid())

    def close(self, owner: int) -> None:
        if os.getpid() == owner:
            self.library.kprobe_close()
            shutil.rmtree(self.folder, ignore_errors=True)

    def begin(self) -> None:
        if not self.open_block.acquire(blocking=False):
            raise Error("another block is being recorded, and blocks cannot overlap")
        text = ctypes.create_string_buffer(PATH_MAX)
        deadline, step = time.monotonic() + PATIENCE_SECONDS, BUSY
        try:
            while step == BUSY and time.monotonic() < deadline:
                step = self.library.kprobe_begin(os.fsencode(self.folder), text)
                time.sleep(0.001 * (step == BUSY))
        except BaseException:
            self.end(patience=0)
            raise
        if step != DONE:
            self.open_block.release()
            raise Error(
                os.fsdecode(text.value)
                or f"the GPU did not fall idle in {PATIENCE_SECONDS} s: it is busy or has failed"
            )

    def end(self, patience: float = PATIENCE_SECONDS) -> Path | Error | None:
        """Gives the process's trace, if it has one by now, or what went wrong."""
        text = ctypes.create_string_buffer(PATH_MAX)
        deadline, step = time.monotonic() + patience, BUSY
        try:
            while step == BUSY and time.monotonic() < deadline:
                step = self.library.kprobe_end(False, text)
                time.sleep(0.001 * (step == BUSY))
        finally:
            if step == BUSY:
                step = self.library.kprobe_end(True, text)
            self.open_block.release()
        said = os.fsdecode(text.value)
        return Error(said) if step == FAILED else Path(said) if said else None


@functools.cache
def recorder() -> Recorder:
    return Recorder()
