"""Whatever inherits the preload behaves as it does without it, and leaves no file."""

import re
import sys

import pytest
from standin import ENVIRONMENT, PROGRAMS, STANDIN, kernel_counts, record
from support import BUILD, LIBRARY, run

SHELL_SCRIPT = """
trap 'echo trapped' USR1; kill -USR1 $$
(echo one; echo two >&2; exit 3) | tr a-z A-Z; echo "$(echo nested `echo deeply`)"
ls /proc/$$/task | wc -l; ls /proc/self/fd; grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status
false & wait $!; echo $?
exec sh -c 'exit 7'
"""
COMPILE = """
echo 'int main(void) { __builtin_puts("built"); }' > a.c
cc -O2 -flto -frandom-seed=1 a.c -o a && ./a && cksum a; echo oops | cc -xc -fsyntax-only -
"""
GIT = """
export HOME=$PWD GIT_AUTHOR_DATE='2020-01-01 00:00Z' GIT_COMMITTER_DATE='2020-01-01 00:00Z'
git config --global user.name test && git config --global user.email test@example.org
git init -qb main origin && cd origin && seq 1000 > numbers && git add . && git commit -qm first
git gc -q && git clone -q "file://$PWD" ../copy && git -C ../copy log --stat
"""
THROWER = """
#include <cstdio>
#include <pthread.h>
#include <stdexcept>
#ifdef LAUNCHES
#include <dlfcn.h>
static void use_gpu() { ((int (*)())dlsym(dlopen(LAUNCHES, RTLD_LAZY), "main"))(); }
#else
static void use_gpu() {}
#endif
struct Guard { const char *name; ~Guard() { std::printf("unwound %s\\n", name); std::fflush(0); } };
static void fail() { Guard guard{"a call"}; use_gpu(); throw std::runtime_error("thrown"); }
static void *leave(void *) { Guard guard{"a thread"}; use_gpu(); pthread_exit(nullptr); }
int main() {
    try { fail(); } catch (const std::exception &error) { std::puts(error.what()); }
    pthread_t thread;
    pthread_create(&thread, nullptr, leave, nullptr);
    pthread_join(thread, nullptr);
}
"""
FAULTY = """
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    volatile char *bytes = malloc(4);
    puts("started");
    fflush(stdout);
    bytes[4 * (argc - 1)] = 1;
    free((void *)bytes);
    return !argv;
}
"""
BYSTANDERS = BUILD / "tests/bystanders"


def outcomes(command, directory, **env):
    """Runs it bare and preloaded, in folders of their own. They must end alike."""
    results = []
    for name, preload in ("bare", ""), ("preloaded", LIBRARY):
        folder = directory / name
        folder.mkdir(exist_ok=True)
        done = run(command, {**env, "LD_PRELOAD": preload}, status=None, cwd=folder)
        done.files = sorted(path.relative_to(folder) for path in folder.rglob("*"))
        results.append(done)
    bare, preloaded = results
    assert (preloaded.returncode, preloaded.stdout) == (bare.returncode, bare.stdout)
    assert preloaded.files == bare.files
    return bare, preloaded


def build(directory, name, source, *options):
    (directory / name).write_text(source)
    compiler = "g++" if name.endswith(".cpp") else "gcc"
    run([compiler, "-g", *options, directory / name, "-o", directory / "program"])
    return directory / "program"


@pytest.mark.parametrize(
    "shell, script, status, sign",
    [
        ("sh", SHELL_SCRIPT, 7, "trapped"),
        ("bash", SHELL_SCRIPT, 7, "trapped"),
        ("sh", COMPILE, 1, "built"),
        ("sh", GIT, 0, "1000 insertions"),
    ],
    ids=["sh", "bash", "gcc", "git"],
)
def test_everyday_tools(tmp_path, shell, script, status, sign):
    bare, preloaded = outcomes([shell, "-c", script], tmp_path)
    assert (bare.returncode, preloaded.stderr) == (status, bare.stderr)
    assert sign in bare.stdout


def test_pythons_own_tests_of_ctypes(tmp_path):
    suite = "ctypes.test" if sys.version_info < (3, 12) else "test.test_ctypes"
    command = [sys.executable, "-B", "-m", "unittest", "-v", suite]
    bare, preloaded = outcomes(command, tmp_path)
    assert int(re.search(r"Ran (\d+) tests", bare.stderr)[1]) > 400
    verdicts = re.compile(r"^(\S+) .* \.\.\. (\w+)", re.MULTILINE)
    assert verdicts.findall(preloaded.stderr) == verdicts.findall(bare.stderr)


def test_cpp_exceptions(tmp_path):
    bare, _ = outcomes([build(tmp_path, "thrower.cpp", THROWER)], tmp_path)
    assert bare.stdout == "unwound a call\nthrown\nunwound a thread\n"


def test_cpp_exceptions_after_kprobe_has_unwound_the_same_frames(tmp_path):
    program = build(tmp_path, "thrower.cpp", THROWER, f'-DLAUNCHES="{PROGRAMS}/libplugin.so"')
    recording = record([program], tmp_path)
    assert recording.stdout == "done\nunwound a call\nthrown\ndone\nunwound a thread\n"
    assert kernel_counts(recording.report()) == {"work": 50}


@pytest.mark.parametrize("sanitizer", ["address", "undefined", "thread"])
def test_sanitized_program(tmp_path, sanitizer):
    program = build(tmp_path, "faulty.c", FAULTY, f"-fsanitize={sanitizer}")
    # gcc 12's sanitizers cannot cope with all the addresses that a newer kernel picks.
    command = ["setarch", "-R", program]
    options = {"ASAN_OPTIONS": "verify_asan_link_order=0"}
    bare, preloaded = outcomes(command, tmp_path, **options)
    assert (bare.returncode, bare.stdout, preloaded.stderr) == (0, "started\n", "")
    if sanitizer == "address":
        _, preloaded = outcomes([*command, "overflow"], tmp_path, **options)
        assert "heap-buffer-overflow" in preloaded.stderr


@pytest.mark.parametrize("way", ["", "-by-handle"])
@pytest.mark.parametrize("kprobe_first", [True, False])
@pytest.mark.parametrize(
    "program, launches", [("programs/linked", 25), ("opencl/unchanged", 18)], ids=["cuda", "opencl"]
)
def test_second_preload(tmp_path, program, launches, kprobe_first, way):
    other, command = BYSTANDERS / f"libsecond-preload{way}.so", [BUILD / "tests" / program]
    alone = run(command, {**ENVIRONMENT, "LD_PRELOAD": other}).stdout
    assert alone.endswith(f"the other tool saw {launches} launches\n")
    preload = f"{LIBRARY} {other}" if kprobe_first else f"{other} {LIBRARY}"
    recording = record(command, tmp_path, LD_PRELOAD=preload)
    assert recording.stdout == alone
    counts = recording.report()["counts"]
    assert counts["launches"] == counts["kernels"] == (25 if "linked" in program else 12)


def test_second_preload_with_no_gpu_work(tmp_path):
    preload = f"{BYSTANDERS}/libsecond-preload.so {LIBRARY}"
    recording = record(["sh", "-c", "echo done | cat"], tmp_path, LD_PRELOAD=preload)
    assert (recording.stdout, recording.stderr, recording.traces) == ("done\n", "", [])


def test_dlopen_keeps_the_callers_runpath(tmp_path):
    recording = record([BYSTANDERS / "opener"], tmp_path)
    assert kernel_counts(recording.report()) == {"work": 25}


def test_names_that_only_look_like_ours_are_left_alone(tmp_path):
    names = ["cudnnCreate", "curandGenerate", "cuLaunchKernelX", "cuInit", "clFinishAll"]
    source = "".join(f"int {name}(void) {{ return {n}; }}\n" for n, name in enumerate(names, 1))
    library = build(tmp_path, "lookalike.c", source, "-shared", "-fPIC")
    script = f"""if True:
        import ctypes
        driver, library = ctypes.CDLL("{STANDIN}/libcuda.so.1"), ctypes.CDLL("{library}")
        print([getattr(library, name)() for name in {names}])
    """
    recording = record([sys.executable, "-c", script], tmp_path)
    assert (recording.stdout, recording.traces) == ("[1, 2, 3, 4, 5]\n", [])
