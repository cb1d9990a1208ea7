"""Step detection. Host work sets each step's length, so the right answer is plain."""

import pytest
from explained import calibrate, explain
from standin import LAUNCH_COST, PROGRAMS, record
from support import kprobe, report, warning_kinds

KERNELS = 'a, b, c = kernel("a"), kernel("b"), kernel("c")\n'


def loop_of(directory, body, *arguments):
    process = explain(directory, KERNELS + body.replace("\n        ", "\n"), *arguments)
    loop = process["loop"]
    return loop and (loop["steps"], loop["step_ns"])


def test_the_outermost_loop_is_the_step(tmp_path):
    body = """
        for _ in range(20):
            work(100_000)
            for _ in range(12):
                run(a)
                run(b)
            run(c)
    """
    assert loop_of(tmp_path, body) == (20, 100_000 + 25 * LAUNCH_COST)


def test_an_outer_loop_of_four_is_too_short(tmp_path):
    body = """
        for _ in range(4):
            for _ in range(50):
                run(a)
                run(b)
            run(c)
    """
    assert loop_of(tmp_path, body) == (200, 2 * LAUNCH_COST)


def test_a_step_made_only_of_inner_loops(tmp_path):
    body = """
        for _ in range(30):
            for _ in range(3):
                run(a)
            for _ in range(4):
                run(b)
    """
    assert loop_of(tmp_path, body) == (30, 7 * LAUNCH_COST)


def test_a_cycle_of_kernels_from_one_line_is_no_outer_loop(tmp_path):
    body = """
        for handle in [a, b, a, c, b, c, a, b, c] * 25:
            run(handle)
    """
    assert loop_of(tmp_path, body) == (225, LAUNCH_COST)


def test_a_kernel_variant_every_fourth_step_is_no_outer_loop(tmp_path):
    body = """
        for step in range(40):
            run(a)
            run(b if step % 4 else c)
            run(a)
    """
    assert loop_of(tmp_path, body) == (40, 3 * LAUNCH_COST)


def test_steps_that_differ_a_little(tmp_path):
    body = """
        import random
        random.seed(1)
        for _ in range(60):
            work(50_000)
            for _ in range(10):
                run(a)
            if random.random() < 0.3:
                run(b)
            run(c)
    """
    assert loop_of(tmp_path, body) == (60, 50_000 + 11 * LAUNCH_COST)


def test_the_phase_that_launches_most_wins_however_long_the_others_take(tmp_path):
    body = """
        for _ in range(500):
            run(a)
        for _ in range(12):
            work(1_000_000)
            run(b)
        for _ in range(7):
            work(10_000)
            run(c)
    """
    assert loop_of(tmp_path, body) == (500, LAUNCH_COST)
    assert [loop["steps"] for loop in report(tmp_path)["loops"]] == [500, 12]
    line = report(tmp_path)["loops"][1]["site"]["line"]
    assert "other-phases" in warning_kinds(report(tmp_path, "--loop", f"script.py:{line}"))


def test_warm_up_is_left_out_of_the_window(tmp_path):
    body = """
        a = kernel("a")
        for step in range(50):
            work(5_000_000 if step < 3 else 20_000)
            run(a)
        sync()
    """
    process = explain(tmp_path, body)
    assert (process["loop"]["steps"], process["window_steps"]) == (50, 47)
    assert process["window_ns"] == 47 * (20_000 + LAUNCH_COST)
    assert process["loop"]["startup_ns"] > 15_000_000


def test_four_repetitions_are_no_loop_and_whole_ignores_one(tmp_path):
    body = "for _ in range({}):\n    run(a)\n    sync()\n"
    assert loop_of(tmp_path / "four", body.format(4)) is None
    assert loop_of(tmp_path / "five", body.format(5))[0] == 5
    assert loop_of(tmp_path / "whole", body.format(50), "--whole") is None


@pytest.fixture
def ranges(tmp_path):
    record([PROGRAMS / "ranges"], tmp_path, XDG_CACHE_HOME=calibrate(tmp_path))
    return tmp_path


@pytest.mark.parametrize("name", ["pushed", "registered", "started"])
def test_ranges_are_steps_and_leave_out_what_lies_between(ranges, name):
    process = report(ranges, "--range", name)
    assert (process["loop"]["steps"], process["window_steps"]) == (3, 3)
    assert process["ledger_ns"]["program"] == 3 * 30_000
    assert process["ledger_ns"]["kernel"] == 3 * 1000
    assert process["ledger_ns"]["probe"] == 0


def test_a_range_that_comes_once_is_searched_for_a_loop(ranges):
    assert report(ranges, "--range", "phase")["loop"]["steps"] == 10
    assert report(ranges, "--range", "phase", "--whole")["loop"] is None


def test_an_unknown_range_is_refused_with_the_known_ones(ranges):
    done = kprobe("report", ranges, "--range", "psuhed", status=2)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert "'psuhed'" in done.stderr and "'pushed'" in done.stderr


def test_slow_first_uses_of_several_kernels_are_not_the_loop(tmp_path):
    body = """
        for handle in [kernel(f"set_up_{number}") for number in range(7)]:
            work(50_000_000)
            run(handle)
        for _ in range(100):
            work(10_000)
            run(a)
    """
    assert loop_of(tmp_path, body) == (100, 10_000 + LAUNCH_COST)


def test_another_phase_between_two_runs_of_a_loop_is_no_step_of_it(tmp_path):
    body = """
        for steps in (10, 40):
            for _ in range(steps):
                work(100_000)
                run(a)
            for _ in range(20):
                run(b)
    """
    process = explain(tmp_path, KERNELS + body.replace("\n        ", "\n"))
    assert process["window_ns"] == process["window_steps"] * (100_000 + LAUNCH_COST)


def test_uploading_weights_in_a_run_that_is_mostly_start_up_is_no_loop(tmp_path):
    body = """
        for _ in range(20):
            call("cuMemcpyHtoD_v2", data, host, 4096)
        work(100_000_000)
        run(a)
    """
    assert loop_of(tmp_path, body) is None


def test_a_load_seconds_into_a_long_loop_is_no_warm_up(tmp_path):
    body = """
        a = kernel("a")
        for step in range(3000):
            work(10_000_000)
            if step == 200: create("cuModuleLoadData", b"")
            run(a)
    """
    assert explain(tmp_path, body)["window_steps"] > 2990


def test_a_long_loop_counts_whichever_function_and_kernel_each_step_picks(tmp_path):
    body = """
        import random
        random.seed(1)
        kernels = [kernel(f"k{number}", 20_000) for number in range(500)]
        lines = [eval("\\n" * number + "lambda k: run(k)") for number in range(300)]
        work(3_000_000_000)
        for _ in range(300_000):
            random.choice(lines)(random.choice(kernels))
        sync()
    """
    process = explain(tmp_path, body)
    assert process["abridged"]
    assert (process["loop"]["steps"], process["verdict"]) == (300_000, "gpu-bound")
