"""A pytest plugin for tools/test-sanitized, which brings AddressSanitizer into every process.

An instrumented library is checked only if the sanitizer's allocator comes ahead of libc's, and the
programs that load ours, such as Python, are not built with it.
"""

import os
import re
import subprocess

import pytest
from support import BUILD, KPROBE

RUNTIME = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
PLAIN_DLOPEN = BUILD / "tests/bystanders/libplain-dlopen.so"
# These start other programs, which would inherit the search for leaks.
STARTERS = {"run", "native", "ref", "sweep", "calibrate", "doctor"}
# Parts of the names of tests that cannot run so.
LEFT_OUT = (
    *("memory_is_short", "sanitized_program"),  # these bring their own allocator
    "too_little_memory_for_the_snapshot",  # the sanitizer reports the allocation that is to fail
    "pyopencl_with_deepbind",  # it would free with libc what the sanitizer allocated
    *("only_glibc", "test_install.py"),  # these are about the library that users get
    "looked_up_in_libc_itself[_exit",  # the sanitizer's _exit follows ours, so libc's is left alone
    *("test_taichi.py", "test_julia.py"),  # they load their libraries with RTLD_DEEPBIND
    "test_a_ready_machine",  # the doctor rightly tells of the sanitizer in LD_PRELOAD
    # The sanitizer realigns a wrapper's frame, which copies the return address: one frame too many.
    *("a_stack_that_fits_is_whole", "names_that_it_exports_and_no_others"),
)
# And of those that run no C of ours, or run what others do at greater length.
NOT_WORTH_IT = (
    *("test_layout.py", "in_a_browser", "layout_agrees_with_the_interpreters_headers"),
    *("pythons_own_tests_of_ctypes", "idle_program_is_sampled_seldom"),
    *("too_short_for_a_batch", "windows_recur", "never_settles", "keeps_changing"),
    *("longer_waits_are_a_change", "past_the_caches[older", "a_long_run_with_no_loop"),
    *("sweep_fit[40", "sweep_fit[60", "sweep_fit[80", "a_league_tells_its_gap_by_line"),
    *("rare_events_are_found", "excerpts_grow", "every_event_of_a_long_trace"),
    *("however_long_its_file", "the_page_stays_under_2_mb", "report_does_not_hold_the_names"),
)
# The two whose frames differ most. Tests that name no version run on the system's own.
PYTHONS = {"3.9", "3.14t"}


def is_wanted(item):
    """A stopwatch would time the sanitizer, and with other tests beside it."""
    versions = set(re.findall(r"(?<=[\[-])3\.\d+t?(?=[\]-])", item.name))
    return (
        versions <= PYTHONS
        and not item.get_closest_marker("stopwatch")
        and not any(part in item.nodeid for part in LEFT_OUT + NOT_WORTH_IT)
    )


def pytest_collection_modifyitems(items):
    items[:] = filter(is_wanted, items)


@pytest.fixture(autouse=True)
def sanitizer(monkeypatch, tmp_path_factory):
    """Fails the test on any report, even from a process whose status nothing looks at."""
    logs = tmp_path_factory.mktemp("sanitizer")
    start = subprocess.Popen.__init__

    def start_sanitized(self, command, env=None, **options):
        env = {**(env or os.environ)}
        is_analyzer = str(command[0]) == str(KPROBE) and not STARTERS & set(command[1:2])
        # A bare run, to compare with, has an empty preload.
        uses_build = "LD_PRELOAD" in env or str(BUILD) in f"{command} {env.get('LD_LIBRARY_PATH')}"
        if uses_build and not is_analyzer:
            env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')} {PLAIN_DLOPEN} {RUNTIME}".strip()
        env["ASAN_OPTIONS"] = (
            f"log_path={logs}/report:detect_leaks={is_analyzer:d}:verify_asan_link_order=0"
            ":handle_segv=0:handle_abort=1:allocator_may_return_null=1"
        )
        # gcc's UBSan writes to no log, but the other sanitizer then logs the abort.
        env["UBSAN_OPTIONS"] = f"log_path={logs}/report:abort_on_error=1"
        start(self, command, env=env, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", start_sanitized)
    yield
    assert not "".join(log.read_text() for log in logs.iterdir())
