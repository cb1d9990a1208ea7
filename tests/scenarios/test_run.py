"""`kprobe run` reports on standard error and otherwise behaves as the program does."""

import os
import signal
import subprocess
import sys

import pytest
from standin import ENVIRONMENT, LINKED, STANDIN, WAIT_FOR_TRACE, write_script
from support import KPROBE, kprobe, report
from terminal import Terminal


def run_shell(directory, script, *options, env=None, **keywords):
    command = ["run", *options, "--", "sh", "-c", script, LINKED]
    return kprobe(*command, env={**ENVIRONMENT, **(env or {})}, cwd=directory, **keywords)


def test_streams_and_status_are_the_programs(tmp_path):
    done = run_shell(tmp_path, 'cat; "$0"; exit 42', status=42, input="typed\n")
    assert done.stdout == "typed\ndone\n"
    (trace,) = tmp_path.iterdir()
    assert kprobe("report", trace).stdout in done.stderr


def test_mode_and_a_directory_that_holds_for_every_process(tmp_path):
    run_shell(tmp_path, 'cd /; "$0"', "-o", "traces", "--mode", "host")
    process = report(tmp_path / "traces")
    assert (process["mode"], process["counts"]["launches"]) == ("host", 25)


def test_reports_its_own_processes_only(tmp_path):
    run_shell(tmp_path, '"$0"')
    (earlier,) = tmp_path.iterdir()
    done = run_shell(tmp_path, '"$0" & "$0"; wait')
    named = [trace for trace in tmp_path.iterdir() if trace.name in done.stderr]
    assert len(named) == 2
    assert earlier not in named


def test_keeps_another_preload(tmp_path):
    clock = STANDIN / "libvirtual-clock.so"
    done = run_shell(tmp_path, 'echo "$LD_PRELOAD"', env={"LD_PRELOAD": clock})
    assert f"libkprobe.so:{clock}" in done.stdout


def test_empty_capture_is_said_loudly(tmp_path):
    message = " ".join(run_shell(tmp_path, "true").stderr.split())
    assert all(part in message for part in ["NO GPU WORK", "Taichi", "CPU"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--delay", "1h"], "the delay"), (["-o", "/dev/null/traces"], "another directory")],
)
def test_an_option_that_left_nothing_is_not_blamed_on_a_fallback(tmp_path, options, cause):
    message = " ".join(run_shell(tmp_path, '"$0"', *options).stderr.split())
    assert cause in message and "Taichi" not in message


def test_directory_named_like_a_trace(tmp_path):
    run_shell(tmp_path, '"$0"', "-o", "out.kpt")
    run_shell(tmp_path, '"$0"')
    assert report(tmp_path)["pid"] != report(tmp_path / "out.kpt")["pid"]


def test_early_death_is_not_blamed_on_a_fallback(tmp_path):
    message = run_shell(tmp_path, "kill -9 $$", status=-signal.SIGKILL).stderr
    assert message.index("signal 9") < message.index("NO GPU WORK")
    assert "Taichi" not in message


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGTERM])
def test_ends_by_the_programs_signal(tmp_path, number):
    done = run_shell(tmp_path, f'ulimit -c 0; "$0"; kill -{number.value} $$', status=-number)
    assert "the trace is" in done.stderr


@pytest.fixture
def waiting(tmp_path, monkeypatch):
    """The command that records a script which launches, and then takes one signal."""
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    body = """
    import signal
    awaited = signal.valid_signals() - {signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    init()
    launch(kernel("awaiting"))
    wait_for_count("kernels", 1)
    print("ready", flush=True)
    number = signal.sigwait(awaited)
    os._exit(100 if signal.sigtimedwait(awaited, 0.1) else number)
    """
    return [KPROBE, "run", "--", sys.executable, write_script(tmp_path, WAIT_FOR_TRACE + body)]


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"])
def test_forwards_a_signal_and_still_reports(waiting, name):
    with subprocess.Popen(waiting, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.Signals[name])
        shown = process.communicate(timeout=300)[1]
    assert process.returncode == signal.Signals[name]
    assert b"awaiting" in shown and b"incomplete" not in shown


def test_ctrl_c_reaches_the_program_once(waiting):
    terminal = Terminal(*waiting)
    terminal.read(b"ready")
    os.write(terminal.descriptor, b"\x03")
    assert "awaiting" in terminal.read()
    assert terminal.process.returncode == signal.SIGINT


def test_hang_up_reaches_the_program(waiting):
    """As under `ssh -t` or tmux, where kprobe leads the session and it alone is told."""
    terminal = Terminal(*waiting)
    terminal.read(b"ready")
    os.close(terminal.descriptor)
    try:
        assert terminal.process.wait(timeout=30) == signal.SIGHUP
    finally:
        terminal.process.terminate()
        terminal.process.wait()


def test_program_that_cannot_start(tmp_path):
    assert "missing" in kprobe("run", "--", tmp_path / "missing", status=127).stderr
    assert "put python before" in kprobe("run", "sim.py", status=127).stderr
    (tmp_path / "plain").touch()
    assert "plain" in kprobe("run", "--", tmp_path / "plain", status=126).stderr
