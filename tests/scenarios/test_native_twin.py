"""`kprobe native` on a real OpenCL device, PoCL. Nothing here asserts how long anything takes."""

import json
import os
import signal
import struct
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import kpt
import pytest
from support import BUILD, KPROBE, as_json, kprobe, line_of, report, run
from test_opencl import ENVIRONMENT

PRELUDE = '''
import os, time
import numpy as np, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue, other = cl.CommandQueue(context), cl.CommandQueue(context)
program = cl.Program(context, """
kernel void add(global int *x, int n) {
    for (volatile int i = 0; n == -1;) i++;
    x[n == -2 ? 1L << 44 : get_global_id(0)] += n;
}
kernel void slow(global int *x) { for (volatile int i = 0; i < 20000; i++); x[get_global_id(0)]++; }
kernel void fold(global int *x, global int *y) { y[get_global_id(0)] += x[get_global_id(0)]; }
kernel void set(global int *x) { x[get_global_id(0)] = 7; }
""").build()
kernels = {each.function_name: each for each in program.all_kernels()}
host = np.zeros(64, np.int32)
def buffer():
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
x, y = buffer(), buffer()
def run(name, *arguments, on=queue, **options):
    kernels[name].set_args(*(np.int32(a) if isinstance(a, int) else a for a in arguments))
    return cl.enqueue_nd_range_kernel(on, kernels[name], (64,), (8,), **options)
'''
COUNTING = 'run("add", x, step + 1)\nqueue.finish()'


def write(directory, step, before="", steps="range(40)"):
    script = directory / "script.py"
    body = textwrap.indent(textwrap.dedent(step).strip(), "    ")
    script.write_text(f"{PRELUDE}{textwrap.dedent(before)}\nfor step in {steps}:\n{body}\n")
    return script


def native(script, *options, status=0, **env):
    scratch = script.parent / "tmp"
    scratch.mkdir(exist_ok=True)
    command = ["native", *options, "--", sys.executable, script]
    env |= {**ENVIRONMENT, "TMPDIR": scratch}
    done = kprobe(*command, env=env, status=status, cwd=script.parent)
    assert "will run twice, and be stopped early" in done.stderr.splitlines()[0]
    assert not [path for path in scratch.iterdir() if path.name.startswith("kprobe")]
    return done


def ladder(script, *options, **settings):
    return json.loads(native(script, "--format", "json", *options, **settings).stdout)


def complaint(script, *options, **env):
    done = native(script, *options, status=2, **env)
    assert done.stdout == ""
    return done.stderr.splitlines()[-1]


def tampering(how):
    loader = run(["cc", "-print-file-name=libOpenCL.so.1"]).stdout.strip()
    return {
        "LD_PRELOAD": BUILD / "tests/opencl/libtamper.so",
        "TAMPER": how,
        "TAMPER_LOADER": loader,
    }


def test_kernels_copies_and_fills_leave_the_same_bytes(tmp_path):
    step = """
        host[:] = step
        cl.enqueue_copy(queue, y, host)
        scratch = cl.Buffer(context, 0, 256)
        cl.enqueue_fill_buffer(queue, scratch, np.int32(step), 0, 256)
        run("fold", scratch, y)
        cl.enqueue_copy(queue, scratch, y)
        run("fold", scratch.get_sub_region(0, 256), x)
        cl.enqueue_copy(queue, host, x)
    """
    script = write(tmp_path, step)
    result = ladder(script)
    assert result["loop"]["site"]["line"] == line_of(script, "for step in")
    assert (result["schema"], result["operations"], result["warnings"]) == (1, 6, [])
    assert result["check"]["result"] == "identical" and result["check"]["changed_bytes"] >= 128
    for rung in ("step_ns", "waiting_ns", "native_ns", "kernel_ns"):
        assert 0 < result["spread"][rung]["low"] <= result[rung] <= result["spread"][rung]["high"]
    assert result["graph_ns"] is None and result["model"]["native_ns"] > 0


@pytest.mark.parametrize(
    "order", ["done.wait()", "queue.finish()", "after = [done]; queue.flush()"]
)
def test_order_across_queues_holds_without_the_programs_waits(tmp_path, order):
    step = f"""
        done, after = run("slow", x), None
        {order}
        run("fold", x, y, on=other, wait_for=after)
        other.finish()
    """
    result = ladder(write(tmp_path, step))
    assert (result["streams"], result["check"]["result"]) == (2, "identical")


def test_a_step_that_changes_nothing_is_unchecked(tmp_path):
    result = ladder(write(tmp_path, 'run("set", x)\nqueue.finish()'))
    assert (result["check"]["result"], result["check"]["changed_bytes"]) == ("unchecked", 0)
    assert result["native_ns"] > 0


def test_one_corrupt_argument_is_different_and_has_no_times(tmp_path):
    result = ladder(write(tmp_path, COUNTING), status=1, **tampering(0))
    assert (result["check"]["result"], result["check"]["varying_bytes"]) == ("different", 0)
    assert result["check"]["differing_bytes"] >= 64
    assert {result[key] for key in ("waiting_ns", "native_ns", "graph_ns", "kernel_ns")} == {None}
    text = native(tmp_path / "script.py", status=1, **tampering(0)).stdout
    assert "DIFFERENT" in text and "µs" not in text


def test_a_twin_that_differs_from_itself_as_much_varies(tmp_path):
    check = ladder(write(tmp_path, COUNTING), **tampering("vary"))["check"]
    assert check["result"] == "varies" and check["varying_bytes"] >= 64


@pytest.mark.parametrize(("how", "words"), [(-1, "the twin hung"), (-2, "Segmentation fault")])
def test_a_twin_that_hangs_or_faults_ends_with_a_message(tmp_path, how, words):
    assert words in complaint(write(tmp_path, COUNTING), "--timeout", "2", **tampering(how))
    assert not list(tmp_path.glob("core*"))


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()


def test_the_program_never_runs_again_and_leaves_no_child(tmp_path):
    before = """
        import atexit, signal, subprocess, threading
        def note(what):
            with open("notes", "a") as notes:
                print(os.getpid(), what, time.monotonic(), file=notes)
        def beat():
            while True:
                note("beat"); time.sleep(0.01)
        atexit.register(note, "exit")
        signal.signal(signal.SIGTERM, lambda *_: note("signal"))
        threading.Thread(target=beat, daemon=True).start()
        note(subprocess.Popen(["sleep", "300"], start_new_session=True).pid)
    """
    script = write(tmp_path, f'{COUNTING}\nnote("step")', before)
    assert ladder(script)["check"]["result"] == "identical"
    notes = [line.split() for line in (tmp_path / "notes").read_text().splitlines()]
    second = [(what, float(time)) for pid, what, time in notes if pid == notes[-1][0]]
    assert [what for _, what, _ in notes].count("exit") == 1 and "exit" not in dict(second)
    beats = [time for what, time in second if what == "beat" and time > dict(second)["step"]]
    assert len(beats) <= 5
    children = [what for _, what, _ in notes if what.isdigit()]
    assert len(children) == 2 and not any(map(is_alive, [*children, notes[-1][0]]))


def test_an_endless_program_is_stopped(tmp_path):
    script = write(
        tmp_path, f"{COUNTING}\ntime.sleep(0.002)", "import itertools", "itertools.count()"
    )
    assert ladder(script)["check"]["result"] == "identical"


def test_an_interrupt_ends_the_program_too(tmp_path):
    script = write(tmp_path, "time.sleep(300)", "open('pid', 'w').write(str(os.getpid()))")
    command = [KPROBE, "native", "--", sys.executable, script]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "pid").exists() or not (tmp_path / "pid").read_text():
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 2 and not is_alive((tmp_path / "pid").read_text())


def test_steps_that_differ_and_the_choice_of_a_loop(tmp_path):
    step = """
        run("set", y)
        for inner in range(6 + step % 3):
            run("add", x, 1)
        queue.finish()
    """
    script = write(tmp_path, step)
    assert "of 7 to 9 operations captured" in native(script).stdout
    line = line_of(script, "for inner")
    result = ladder(script, "--loop", f"script.py:{line}")
    assert (result["loop"]["site"]["line"], result["operations"]) == (line, 1)


def test_kept_traces_compare_and_hold_no_argument_or_memory(tmp_path):
    secret = 0x5EC2E75E
    step = f'run("add", x, {secret})\nhost[:] = {secret}\ncl.enqueue_copy(queue, y, host)'
    native(write(tmp_path, step + "\ntime.sleep(0.002)"), "--keep", "kept/here")
    twin, program = (tmp_path / f"kept/here/{name}.kpt" for name in ("twin", "program"))
    process = report(twin)
    assert process["complete"] and process["counts"]["kernels"] == process["counts"]["launches"]
    assert process["loop"]["site"] == report(program)["loop"]["site"]
    assert as_json("compare", twin, program)["verdict"] == "slower"
    for trace in (twin, program):
        payload = b"".join(kpt.decompress(frame) for frame, _ in kpt.chunks(trace.read_bytes()))
        assert struct.pack("<I", secret) not in payload


@pytest.mark.parametrize(
    ("name", "words"),
    [("html", "<td>from C, with one wait"), ("markdown", "| from C, with one wait |")],
)
def test_other_formats(tmp_path, name, words):
    assert native(write(tmp_path, COUNTING), "--format", name, "-o", "result").stdout == ""
    text = (tmp_path / "result").read_text()
    assert words in text and "identical" in text


@pytest.mark.parametrize(
    ("before", "line", "words"),
    [
        (
            "z = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)",
            'run("set", z)',
            "mapped onto the program's own memory",
        ),
        (
            "",
            "cl.enqueue_map_buffer(queue, y, cl.map_flags.READ, 0, 64, np.int32)",
            "mapped memory (clEnqueueMapBuffer)",
        ),
        (
            "z = cl.SVM(cl.csvm_empty(context, 64, np.int32))",
            'run("set", z)',
            "shared virtual memory",
        ),
    ],
)
def test_memory_that_the_host_can_touch_is_refused_with_its_line(tmp_path, before, line, words):
    script = write(tmp_path, f"{line}  # this\n{COUNTING}", before)
    said = complaint(script)
    blamed = line_of(script, "enqueue_nd_range" if "run(" in line else "# this")
    assert f"no twin was run: script.py:{blamed}: " in said and words in said


def test_work_that_waits_for_the_host_is_refused(tmp_path):
    step = """
        gate, opened = cl.UserEvent(context), gate
        opened.set_status(cl.command_execution_status.COMPLETE)
        run("add", x, 1, wait_for=[gate])
    """
    script = write(tmp_path, step, "gate = cl.UserEvent(context)")
    script.write_text(script.read_text() + "gate.set_status(0)\nqueue.finish()\n")
    assert "may be waiting for the host" in complaint(script, "--timeout", "1")


@pytest.mark.parametrize(
    ("before", "steps", "words"),
    [
        ("", "range(2)", "no step repeats"),
        ("raise SystemExit(3)", "range(40)", "the program exited with status 3"),
        (
            "first = not os.path.exists('seen'); open('seen', 'w')",
            "range(40 if first else 3)",
            "the second run exited with status 0 before it came to the step",
        ),
    ],
)
def test_programs_that_give_no_step(tmp_path, before, steps, words):
    assert words in complaint(write(tmp_path, COUNTING, before, steps))


def test_a_stray_setting_captures_nothing(tmp_path):
    script = write(tmp_path, COUNTING, "import atexit; atexit.register(print, 'ended')")
    env = {**ENVIRONMENT, "KPROBE_TWIN": tmp_path}
    done = kprobe("run", "-o", tmp_path, "--", sys.executable, script, env=env)
    assert done.stdout == "ended\n" and os.listdir(tmp_path)
