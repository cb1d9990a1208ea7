"""Python lines on each supported interpreter. The calls go through ctypes, so without the GIL."""

import interpreters
import pytest
from standin import PROGRAMS, SOURCES, record, record_script, write_script
from support import LIBRARY, ROOT, check_annotated_lines, run, warning_kinds


@pytest.fixture(params=interpreters.VERSIONS)
def python(request):
    return interpreters.find(request.param) or pytest.skip(f"needs Python {request.param}")


def launches_by_position(process):
    return {
        (site["file"], site["line"], site["function"]): site["launches"]
        for site in process["sites"]
        if site["launches"]
    }


def test_lines_in_every_kind_of_frame(tmp_path, python):
    body = """
        import asyncio
        init()
        k = kernel("k")
        def generator():
            while True:
                yield launch(k)  # launches=300
        class Model:
            def __init__(self):
                launch(k)  # launches=300
            def __call__(self, depth):
                if depth:
                    return self(depth - 1)
                launch(k)  # launches=300
        async def coroutine():
            launch(k)  # launches=1
        steps = generator()
        for step in range(300):  # enough for the interpreter to specialise the bytecode
            launch(k)  # launches=300
            next(steps)
            Model()(step % 100)
            [launch(k) for _ in range(2)]  # launches=600
            ctypes.PyDLL("libcuda.so.1").cuLaunch(c_uint64(k))  # launches=300
        asyncio.run(coroutine())
        sync()  # syncs=1
    """
    process = record_script(tmp_path, body, python).report()
    check_annotated_lines(process, tmp_path / "script.py")
    assert {"generator", "__call__", "<module>"} <= {site["function"] for site in process["sites"]}


def test_stack_that_differs_from_the_last_only_further_out(tmp_path, python):
    """`launch` is a library's, so the frames next to the driver are the same every time."""
    body = """
        import gpu
        init()
        k = kernel("k")
        library = {"launch": launch, "k": k}
        exec(compile("def steps():\\n while True: yield launch(k)", gpu.__file__, "exec"), library)
        steps = library["steps"]()
        def deeper():
            next(steps)  # launches=100
        for _ in range(100):
            next(steps); next(steps)  # launches=200
            next(steps)  # launches=100
            deeper()
        sync()
    """
    check_annotated_lines(record_script(tmp_path, body, python).report(), tmp_path / "script.py")


WANDER = """
    import random, sys
    init()
    k, chance, held = kernel("k"), random.Random({seed}), []
    forms = [
        lambda: launch(k),
        lambda: create("cuDeviceGetAttribute", 1, 0),
        lambda: call("cuMemsetD8_v2", 0, 0, 0),
    ]
    def leaf(form):
        frame, lines = sys._getframe(), []
        while frame:
            lines.append(frame.f_lineno)
            frame = frame.f_back
        print(form, *lines)
        forms[form]()
    def moved(path):
        held[chance.randrange(9) :] = [moved(path) for _ in range(3)]  # shifts later generators
        yield descend(path)
    def descend(path):
        turn, *rest = path
        if not rest:
            return leaf(turn)
        if turn == 0:
            return descend(rest)
        if turn == 1:
            return next(moved(rest))
        return descend(rest)
    paths = [chance.choices(range(3), k=chance.randint(1, 25)) for _ in range({paths})]
    for step in range(6000):
        descend(chance.choice(paths) if chance.random() < 0.05 else paths[step % len(paths)])
"""


@pytest.mark.parametrize("paths", [20, 2000], ids=["short-loop", "more-than-are-remembered"])
def test_calls_share_a_stack_only_if_they_have_the_same_lines(tmp_path, python, paths):
    recording = record_script(tmp_path, WANDER.format(seed=paths, paths=paths), python, mode="host")
    truths = recording.stdout.splitlines()
    stacks = [call.python_stack for call in recording.records().calls[-len(truths) :]]
    assert len(set(zip(stacks, truths))) == len(set(stacks)) == len(set(truths)) > paths / 2


def test_thread_whose_python_state_comes_and_goes(tmp_path, python):
    """ctypes makes a state for each call into Python from a thread of C's, and frees it after."""
    body = f"""
        init()
        k, turns = kernel("k"), iter(range(200))
        @ctypes.CFUNCTYPE(None)
        def visit():
            if next(turns) % 5:
                launch(k)  # launches=160
            else:
                launch(k)  # launches=40
        ctypes.CDLL("{PROGRAMS}/librepeat.so").repeat_on_a_thread(c_uint64(k), visit, c_uint64(200))
    """
    recording = record_script(tmp_path, body, python)
    launches = [call for call in recording.records().calls if call.name == "cuLaunchKernel"]
    assert [bool(call.python_stack) for call in launches] == [False, True] * 200
    process, script = recording.report(), tmp_path / "script.py"
    check_annotated_lines(process, script)
    assert {name for file, _, name in launches_by_position(process) if file == str(script)} == {
        "visit"
    }


def test_threads_have_their_own_lines(tmp_path, python):
    body = """
        import sys, threading
        sys.setswitchinterval(1e-4)
        init()
        k = kernel("k")
        def first():
            for _ in range(500):
                launch(k)  # launches=1000
        def second():
            for _ in range(700):
                launch(k)  # launches=1400
        threads = [threading.Thread(target=target) for target in [first, second] * 2]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            garbage = [[] for _ in range(1000)]
        sync()
    """
    process = record_script(tmp_path, body, python, virtual=False).report()
    check_annotated_lines(process, tmp_path / "script.py")


def test_thread_with_no_python_state_has_no_python_line(tmp_path, python):
    body = """
        init()
        libc, thread = ctypes.CDLL(None), c_uint64()
        libc.pthread_create(byref(thread), None, driver.cuLaunch, c_uint64(kernel("k")))
        libc.pthread_join(thread, None)
    """
    calls = record_script(tmp_path, body, python).records().calls
    assert {call.name for call in calls if not call.python_stack} == {"cuLaunch"}


def test_names_of_every_character_width(tmp_path, python):
    body = """
        init()
        k = kernel("k")
        def étape():
            launch(k)
        étape()
        for name in "é.py", "核.py", "🚀.py":
            exec(compile("launch(k)", name, "exec"))
    """
    script = write_script(tmp_path, body, "模拟.py")
    assert launches_by_position(record([python, script], tmp_path, PYTHONUTF8=1).report()) == {
        (str(script), 6, "étape"): 1,
        **{(name, 1, "<module>"): 1 for name in ["é.py", "核.py", "🚀.py"]},
    }


def test_code_objects_at_reused_addresses(tmp_path, python):
    body = """
        init()
        import gc
        k, addresses = kernel("k"), set()
        for cell in range(50):
            code = compile("\\n" * (cell % 5) + "launch(k)", f"cell{cell // 5}.py", "exec")
            addresses.add(id(code))
            sync()  # so that the cell before is what the recorder expects next
            exec(code)
            del code
            gc.collect()  # with no GIL, only this frees code
        assert len(addresses) < 50
    """
    assert launches_by_position(record_script(tmp_path, body, python).report()) == {
        (f"cell{cell // 5}.py", cell % 5 + 1, "<module>"): 1 for cell in range(50)
    }


def test_lines_far_apart_and_out_of_order(tmp_path, python):
    """These take the longer forms of entry in a line table."""
    body = f"""
        init()
        k = kernel("k")
        def spread():
            for _ in range(3):
                launch(k)  # launches=3
                {"; ".join(["x = k + 1"] * 200)}; launch(k)  # launches=3
                {chr(10) * 5000}
                launch(  # launches=3
                    {chr(10) * 300}
                    launch(k) or k  # launches=3
                )
            try:
                raise ValueError
            except ValueError:
                launch(k)  # launches=1
            finally:
                launch(k)  # launches=1
        spread()
    """
    check_annotated_lines(record_script(tmp_path, body, python).report(), tmp_path / "script.py")


def test_debug_build_gets_no_python_lines(tmp_path):
    marker = tmp_path / "marker.so"  # only a debug build has this function
    run(["cc", "-shared", "-xc", "-o", marker, "-"], input="void _Py_NegativeRefcount(void) {}")
    recording = record_script(tmp_path, "init()", LD_PRELOAD=f"{LIBRARY} {marker}")
    assert "no-python-lines" in warning_kinds(recording.report())
    assert not any(call.python_stack for call in recording.records().calls)


def test_layout_agrees_with_the_interpreters_headers(tmp_path, python):
    include = run([python, "-c", "import sysconfig; print(sysconfig.get_path('include'))"]).stdout
    include = ROOT / include.strip()
    if not (include / "Python.h").exists():
        pytest.skip(f"needs the headers of {python}")
    checker = tmp_path / "layout.so"
    source = SOURCES / "python_layout.c"
    headers = ["-isystem", include, "-isystem", include / "internal/mimalloc"]
    run(["cc", "-shared", "-fPIC", "-I", ROOT, *headers, source, "-o", checker])
    script = "import ctypes, sys; print(ctypes.PyDLL(sys.argv[1]).count_mismatches())"
    done = run([python, "-c", script, checker])
    assert done.stdout == "0\n", done.stderr
