"""A pytest plugin for tools/test-sanitized, which brings AddressSanitizer into every process.

An instrumented library is checked only if the sanitizer's allocator comes ahead of libc's, and the
programs that load ours, such as Python, are not built with it.
"""

import os
import subprocess

import pytest
from support import BUILD, KPROBE

RUNTIME = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
LOADER_VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH")
# These start other programs, which would inherit the search for leaks.
STARTERS = {"run", "ref", "sweep", "calibrate", "doctor"}
# Parts of the names of tests that cannot run so.
LEFT_OUT = (
    *("deepbind", "escape", "bypass", "rebinding", "taichi_that_never"),  # it refuses RTLD_DEEPBIND
    "callers_runpath",  # it wraps dlopen
    "everyday_tools",  # it catches signals that the bare run does not
    *("memory_is_short", "sanitized_program", "keeps_another_preload"),  # these bring their own
    *("only_glibc", "test_install.py"),  # these are about the library that users get
)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not any(part in item.nodeid for part in LEFT_OUT)]


@pytest.fixture(autouse=True)
def sanitizer(monkeypatch, tmp_path_factory):
    """Fails the test on any report, even from a process whose status nothing looks at."""
    logs = tmp_path_factory.mktemp("sanitizer")
    start = subprocess.Popen.__init__

    def start_sanitized(self, command, env=None, **options):
        env = {**(env or os.environ)}
        is_analyzer = str(command[0]) == str(KPROBE) and not STARTERS & set(command[1:2])
        uses_build = any(
            str(BUILD) in str(word) for word in [*command, *map(env.get, LOADER_VARIABLES)]
        )
        if uses_build and not is_analyzer:
            env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')} {RUNTIME}".strip()
        env["ASAN_OPTIONS"] = (
            f"log_path={logs}/report:detect_leaks={is_analyzer:d}:verify_asan_link_order=0"
            ":handle_segv=0:allocator_may_return_null=1"
        )
        start(self, command, env=env, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", start_sanitized)
    yield
    assert not "".join(log.read_text() for log in logs.iterdir())
