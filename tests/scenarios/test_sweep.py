"""kprobe sweep, over a script whose times are known."""

import json
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from explained import calibrate
from standin import ENVIRONMENT, STANDIN, write_script
from support import KPROBE, complaint, kprobe

# The overhead is 97 µs a step, the kernel 1 ns an element, and the copy 5 µs and half of that.
SCRIPT = """
import signal, sys
size = int(sys.argv[1])
assert size != 666, "an unlucky <size>"
if size == 999_999_999:
    open("waiting", "w").close()
    signal.pause()
init()
handle, data, host = kernel("add", size), device(8 * size), pinned(8 * size)
for _ in range(10):
    work(91_000)
    launch(handle)
    sync()
    call("cuMemcpyDtoH_v2", host, data, 8 * size)
"""


@pytest.fixture
def sweep(tmp_path):
    env = {**ENVIRONMENT, "XDG_CACHE_HOME": calibrate(tmp_path)}
    # Only the program is on the virtual clock.
    shell = f'KPROBE_SAMPLING=0 LD_PRELOAD="$LD_PRELOAD:{STANDIN}/libvirtual-clock.so" exec "$@"'
    program = ["--", "sh", "-c", shell, "sh", sys.executable, write_script(tmp_path, SCRIPT), "{}"]

    def run(*options, status=0):
        return kprobe("sweep", *options, *program, env=env, status=status, cwd=tmp_path)

    run.env, run.program = env, program
    return run


def labels(path):
    return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]


def test_the_crossovers(sweep, tmp_path):
    done = sweep("--sizes", "1e3..1e6", "--cpu", "echo noise; echo $((2 * {}))e-9", "--format=json")
    result = json.loads(done.stdout)
    whole, rest, cpu = result["series"]
    assert [point["step_ns"] for point in cpu["points"]] == [2000, 20_000, 200_000, 2_000_000]
    assert "size 100000 (3 of 4)" in done.stderr
    # 5 µs and 1.5 ns an element meet 97 µs at 61,000. The CPU's 2 ns pass 1 ns at 100,000.
    assert result["work_dominates"]["estimate"] == pytest.approx(61_000, rel=0.05)
    assert rest["beats_cpu"]["estimate"] == pytest.approx(100_000, rel=0.1)
    assert (whole["beats_cpu"]["low"], whole["beats_cpu"]["high"]) == (100_000, 1_000_000)
    assert {"1 ms", "1e6", "the baseline (CPU)"} <= set(labels(tmp_path / "kprobe-sweep.svg"))


def test_a_failed_point_is_reported_and_the_rest_kept(sweep, tmp_path):
    text = sweep("--sizes", "10^6, 666,100", "--plot", "plot.svg", status=1).stdout
    assert "Failed the program at 666: it exited with status 1: AssertionError: an unlucky" in text
    assert "between 100 and 1000000" in text
    assert "the program" in labels(tmp_path / "plot.svg")
    assert max(map(len, text.splitlines())) <= 100


def test_an_interrupt_keeps_the_finished_points(sweep, tmp_path, monkeypatch):
    for name, value in sweep.env.items():
        monkeypatch.setenv(name, str(value))
    command = [KPROBE, "sweep", "--sizes", "10,999999999", "--format", "json", *sweep.program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        while not (tmp_path / "waiting").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.send_signal(signal.SIGTERM)
        result = json.load(process.stdout)
    assert (process.returncode, result["interrupted"]) == (1, True)
    assert [point["value"] for point in result["series"][0]["points"]] == ["10"]


def test_a_reference_over_blocks(tmp_path):
    text = kprobe("sweep", "empty", "--blocks", "32,16x4", env=ENVIRONMENT, cwd=tmp_path).stdout
    assert "native is fastest with blocks of" in text
    assert "threads per block" in labels(tmp_path / "kprobe-sweep.svg")


def test_with_no_gpu_opencl_leads(tmp_path):
    arguments = ["vecadd", "--sizes", "10", "--with", "threads,opencl", "--format", "json"]
    env = {**ENVIRONMENT, "STANDIN_FAULTS": "no-device"}
    result = json.loads(kprobe("sweep", *arguments, env=env, cwd=tmp_path).stdout)
    lead = result["series"][0]
    assert lead["name"] == "opencl" and 0 < lead["points"][0]["overhead"] <= 1
    assert lead["beats_cpu"]["kind"] == "never"


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "either the name"),
        (["--sizes", "1,2", "--", "true"], "{}"),
        (["--", "echo", "{}"], "--sizes"),
        (["--sizes", "1", "--", "echo", "{}"], "left no trace"),
        (["--sizes", "1", "--", "no-such-program", "{}"], "cannot run"),
        (["vecadd", "--sizes", "9..3"], "rising"),
        (["vecadd", "--sizes", "1,000"], "not a size"),
        (["vecadd", "--sizes", ",".join(map(str, range(1, 300)))], "at most 200"),
        (["vecadd", "--sizes", "1", "--blocks", "1"], "or over"),
        (["empty"], "no size"),
    ],
)
def test_bad_usage(arguments, message, tmp_path):
    assert message in kprobe("sweep", *arguments, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("output", ["missing/result.txt", "."])
def test_a_sweep_does_not_begin_if_its_result_would_be_lost(tmp_path, output):
    line = complaint("sweep", "--sizes", 1, "-o", output, "--", "touch", "{}", cwd=tmp_path)
    assert f"cannot write {output}" in line and not list(tmp_path.iterdir())
