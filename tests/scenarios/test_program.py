"""The `program` account by line, function and state, on traces whose truth is known."""

from collections import Counter

import pytest
from kpt import AWAITS_GIL, BLOCKED, COLLECTS, FROM_HOST, TO_HOST
from sampled import HELPER, MAIN, TORCH, Program, line
from support import check_ledger, kprobe, report

DISPATCH = (f"{TORCH}/nn/modules/module.py", "_call_impl", 1500)
BACKWARD = (f"{TORCH}/_tensor.py", "backward", 600)
RIVAL = (("/usr/lib/python3.12/threading.py", "_bootstrap", 9), ("train.py", "log", 70))


def explain(program, directory, *arguments):
    process = report(program.save(directory), *arguments)
    check_ledger(process)
    return process


def shares(process):
    found = Counter()
    for row in process["program"]:
        found[row["site"]["line"], row["state"]] += row["ns"] / process["ledger_ns"]["program"]
    return found


def stalls(process):
    found = [each for each in process["findings"] if each["rule"] == "host-stall"]
    return {(each["site"]["line"], each["state"]): each for each in found}


def launches(process):
    return {site["line"]: site["launches"] for site in process["sites"] if site["launches"]}


@pytest.mark.parametrize("steps", [2000, 70_000], ids=["whole", "abridged"])
def test_short_gaps_share_their_samples(tmp_path, steps):
    program = Program(interval=steps * 50)
    for _ in range(steps):
        program.spend(15_000, line(1))
        program.spend(5_000, line(2, DISPATCH))
        program.launch(line(2, DISPATCH))
        program.spend(20_000, line(3, DISPATCH))
        program.launch(line(3, DISPATCH))
    process = explain(program, tmp_path)
    truth = {(1, "running"): 0.375, (2, "running"): 0.125, (3, "running"): 0.5}
    assert shares(process) == pytest.approx(truth, abs=0.03)
    assert process["abridged"] == (steps > 2000)
    frame = dict(zip(("file", "function", "line"), DISPATCH), package="torch")
    assert process["program"][0]["via"] == [frame]


def test_each_cause_is_a_stall_on_its_own_line(tmp_path):
    program = Program(torn=0.1)
    for _ in range(100):
        program.spend(2_000_000, line(1, ("train.py", "augment", 50)))
        program.spend(2_000_000, line(1, ("train.py", "augment", 51)))
        program.spend(3_000_000, line(2), BLOCKED)
        program.spend(2_000_000, line(3), COLLECTS)
        program.launch(line(4))
        program.spend(1_000_000, line(4), AWAITS_GIL, holder=(*RIVAL, ("train.py", "spin", 80)))
        program.launch(line(5))
    process = explain(program, tmp_path)
    truth = {(50, "running"): 0.2, (51, "running"): 0.2, (2, "blocked"): 0.3, (3, "gc"): 0.2}
    assert shares(process) == pytest.approx(truth | {(4, "gil"): 0.1}, abs=0.03)
    assert [row["holder"]["line"] for row in process["program"] if row["holder"]] == [70]
    assert process["samples"]["torn"] == pytest.approx(process["samples"]["taken"] / 10, rel=0.3)

    found = stalls(process)
    gains = {(1, "running"): 1 / 0.6, (2, "blocked"): 1 / 0.7, (3, "gc"): 1.25, (70, "gil"): 1.11}
    assert {key: each["speedup"] for key, each in found.items()} == pytest.approx(gains, rel=0.05)
    assert [frame["function"] for frame in found[70, "gil"]["via"]] == ["spin"]
    assert not any("profiler" in each["advice"] for each in found.values())


def test_work_behind_kernels_is_not_charged(tmp_path):
    program = Program()
    for _ in range(100):
        program.spend(1_000_000, line(1))
        program.launch(line(2), kernel=5_000_000)
        program.spend(4_000_000, line(3), COLLECTS)
        program.sync(line(4))
    process = explain(program, tmp_path)
    assert shares(process) == {(1, "running"): pytest.approx(1, abs=0.01)}
    assert list(stalls(process)) == [(1, "running")]


def test_kprobes_own_work_is_not_the_programs(tmp_path):
    program = Program()
    for _ in range(100):
        program.spend(1_000_000, line(1))
        program.launch(line(2))
        program.own_work(1_000_000, line(2))
    assert list(shares(explain(program, tmp_path))) == [(1, "running")]


def test_a_rare_pause_does_not_colour_the_usual_gaps(tmp_path):
    """Only the first gap is on the critical path, and it collects only where that is hidden."""
    program = Program(interval=100_000)
    for step in range(400):
        pauses = step % 20 == 0
        program.spend(20_000, line(1))
        program.launch(line(1), kernel=9_000_000 if pauses else 1000)
        program.spend(5_000_000 if pauses else 0, line(2), COLLECTS)
        program.spend(40_000, line(2))
        program.sync(line(3))
    assert (2, "gc") not in shares(explain(program, tmp_path))


def test_dispatch_is_no_stall_however_long_beside_the_step(tmp_path):
    program = Program()
    for _ in range(300):
        program.spend(900_000, line(1, DISPATCH))
        program.launch(line(1, DISPATCH))
    process = explain(program, tmp_path)
    assert not stalls(process) and process["findings"][0]["rule"] == "launch-bound"


def test_a_pause_outside_the_excerpts_has_its_line_and_state(tmp_path):
    program = Program()
    for step in range(140_000):
        program.spend(200_000_000 if step == 33_333 else 0, line(1), COLLECTS)
        program.spend(3000, line(2))
        program.launch(line(2))
    process = explain(program, tmp_path)
    assert process["abridged"] and list(stalls(process)) == [(1, "gc")]
    assert stalls(process)[1, "gc"]["speedup"] == pytest.approx(1.2, abs=0.02)


def test_pauses_that_no_sample_hit_go_with_those_that_one_did(tmp_path):
    program = Program(interval=8_000_000)
    for step in range(140_000):
        program.spend(2_000_000 if step % 1500 == 1400 else 0, line(1), COLLECTS)
        program.spend(3000, line(2))
        program.launch(line(2))
    assert list(stalls(explain(program, tmp_path))) == [(1, "gc")]


def test_thinned_samples_keep_their_shares(tmp_path):
    program = Program()
    for _ in range(1000):
        for number, interval in (1, 4000), (2, 60_000):
            program.interval, program.next_sample = interval, program.now + interval // 2
            program.spend(600_000, line(number))
        program.launch(line(3))
    process = explain(program, tmp_path)
    assert process["samples"]["used"] < 2**17 < process["samples"]["taken"]
    assert shares(process) == pytest.approx({(1, "running"): 0.5, (2, "running"): 0.5}, abs=0.03)


def test_thousands_of_small_stacks_are_listed_by_their_callers(tmp_path):
    program = Program(interval=100_000)
    for step in range(3000):
        program.spend(200_000, line(1, DISPATCH, (f"{TORCH}/a.py", f"f{step}", 1)))
        program.launch(line(1, DISPATCH))
    (row,) = explain(program, tmp_path)["program"]
    assert [frame["function"] for frame in row["via"]] == ["_call_impl"]


def test_a_slow_statement_is_priced_by_its_samples(tmp_path):
    program = Program(interval=100_000)
    for _ in range(300):
        program.launch(line(1))
        program.spend(200_000, line(2))
        program.spend(200_000, line(3, DISPATCH))
        program.read(line(3, DISPATCH))
    findings = explain(program, tmp_path)["findings"]
    (read,) = [each for each in findings if each["rule"] == "scalar-access"]
    assert read["speedup"] == pytest.approx(408 / 204, rel=0.08)
    assert [frame["function"] for frame in read["via"]] == ["_call_impl"]


def test_without_samples_the_calls_on_either_side_bound_a_gap(tmp_path):
    program = Program(interval=0)
    for _ in range(50):
        for name in "linear", "relu":
            program.spend(10_000 if name == "linear" else 20_000, ())
            program.launch(line(1, DISPATCH, (f"{TORCH}/nn/functional.py", name, 7)))
        program.spend(30_000, ())
        program.launch(line(2, DISPATCH))
    rows = explain(program, tmp_path)["program"]
    assert [(row["site"]["line"], len(row["via"]), row["state"]) for row in rows] == [
        (2, 0, "unsampled"),
        (1, 1, "unsampled"),
        (1, 0, "unsampled"),
    ]


def training(program, steps, starts_backward):
    generated = (
        (f"{TORCH}/autograd/function.py", "apply", 3),
        (f"/cache/ab/cab{'x' * 49}.py", "call", 5),
        ("<eval_with_key>.2", "forward", 5),
        (f"{TORCH}/_ops.py", "__call__", 8),
    )
    for _ in range(steps):
        program.wait(HELPER, ())
        program.spend(20_000, line(1))
        program.launch(line(1, ("<string>", "__call__", 5)))
        program.spend(300_000, line(2), BLOCKED)
        if starts_backward:
            program.launch(line(3, BACKWARD, (f"{TORCH}/autograd/__init__.py", "backward", 9)))
        program.wait(MAIN, line(3, BACKWARD))
        for stack in [(), (), generated, ()]:
            program.spend(30_000, stack, thread=HELPER)
            program.launch(stack, thread=HELPER)
        for _ in range(3):
            program.spend(20_000, line(4))
            program.launch(line(4))
    return program


@pytest.mark.parametrize("steps", [300, 32_000], ids=["whole", "abridged"])
def test_a_helpers_calls_belong_to_the_line_that_waits(tmp_path, steps):
    process = explain(training(Program(interval=300_000), steps, False), tmp_path)
    assert launches(process) == {1: steps, 3: 4 * steps, 4: 3 * steps}
    assert process["abridged"] == (steps > 300)


def test_a_helpers_time_lies_beneath_the_line_that_waits(tmp_path):
    found = shares(explain(training(Program(interval=100_000), 300, True), tmp_path))
    assert found[3, "running"] == pytest.approx(0.24, abs=0.03)
    assert found[2, "blocked"] == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(("known", "expected"), [(True, {3: 250}), (False, {99: 200})])
def test_without_samples_a_helper_goes_by_the_waiting_threads_calls(tmp_path, known, expected):
    process = explain(training(Program(interval=0), 50, known), tmp_path)
    assert launches(process) == {1: 50, 4: 150, **expected}


def test_two_waits_between_the_same_calls_are_told_apart(tmp_path):
    program = Program()
    for _ in range(200):
        program.launch(line(1), kernel=500_000)
        program.spend(2_000_000, line(2), BLOCKED)
        for number in 3, 4:
            program.wait(MAIN, line(number))
            program.spend(100_000, (), thread=HELPER)
            program.read((), thread=HELPER)
            program.spend(100_000, (), thread=HELPER)
    sites = explain(program, tmp_path)["sites"]
    assert {site["line"]: site["scalar_reads"] for site in sites} == {1: 0, 3: 200, 4: 200}


@pytest.mark.parametrize(
    "file", ["<string>", "<stdin>", "<ipython-input-3-5f>", "<python-input-0>"]
)
def test_typed_code_is_the_users(tmp_path, file):
    program = Program(interval=0)
    for _ in range(10):
        program.launch(
            ((file, "<module>", 2), (None, "...", 0), DISPATCH, ("<lambdifygenerated-1>", "f", 1))
        )
    (site,) = explain(program, tmp_path)["sites"]
    assert (site["file"], site["line"], site["operator"]) == (file, 2, None)


def test_a_helper_that_imports_a_module_is_still_a_helper(tmp_path):
    program = Program(interval=100_000)
    program.launch(line(1))
    loading = ((f"{TORCH}/autograd/function.py", "apply", 3), (f"{TORCH}/made.py", "<module>", 1))
    program.launch(loading, thread=HELPER)
    assert launches(explain(training(program, 100, True), tmp_path))[3] >= 500


def test_gaps_that_no_sample_hit_borrow_only_what_their_calls_allow(tmp_path):
    """Each kernel has its own native stack, so there are more kinds of gap than samples."""
    program = Program(interval=2_000_000)
    for _ in range(10):
        for number in range(800):
            stack = line(1, (f"{TORCH}/ops.py", "first" if number < 400 else "second", 1))
            program.spend(60_000 if number < 400 else 30_000, stack)
            program.launch(stack, native=[("libtorch_cuda.so", f"kernel{number}")])
        program.spend(1000, line(2))
        program.sync(line(2))
    process = explain(program, tmp_path)
    found = Counter()
    for row in process["program"]:
        if row["state"] == "running" and row["via"]:
            found[row["via"][0]["function"]] += row["ns"] / process["ledger_ns"]["program"]
    assert found == pytest.approx({"first": 2 / 3, "second": 1 / 3}, abs=0.01)


def test_a_gap_borrows_nothing_from_lines_that_it_cannot_hold(tmp_path):
    program = Program(interval=0)
    for _ in range(50):
        for number in 1, 3, 5:
            program.interval = 20_000
            program.next_sample = program.now if number == 1 else 2**60
            program.spend(100_000, line(number))
            program.next_sample = 2**60
            program.launch(line(number, DISPATCH))
    truth = {(1, "running"): 1 / 3, (3, "unsampled"): 1 / 3, (5, "unsampled"): 1 / 3}
    assert shares(explain(program, tmp_path)) == pytest.approx(truth, abs=0.02)


def jax_loop(kernel, reads=True):
    """Line 1 has its inputs sent and launches; line 2 waits for a helper to fetch the loss."""
    jax = "/venv/lib/python3.12/site-packages/jax"
    call, fetch = line(1, (f"{jax}/pjit.py", "call", 1)), line(2, (f"{jax}/array.py", "_value", 1))
    program, sender = Program(interval=300_000), HELPER + 5
    for _ in range(200):
        program.wait(HELPER, ())
        program.wait(sender, ())
        program.spend(2_000_000, line(1, ("train.py", "flatten", 9)))
        program.spend(200_000, call)
        program.wait(MAIN, call)
        program.transfer(100_000, FROM_HOST, sender)
        program.spend(100_000, call, BLOCKED)
        program.launch(call, kernel)
        program.notify(call)
        program.spend(300_000, call)
        program.spend(200_000, fetch)
        program.wait(MAIN, fetch)
        if reads:
            program.transfer(4, TO_HOST, HELPER)
        program.spend(max(program.ready - program.now, 0) + 200_000, fetch, BLOCKED)
    return program


def test_a_helpers_read_costs_what_the_waiting_line_spends_on_it(tmp_path):
    process = explain(jax_loop(20_000), tmp_path)
    found = {(each["rule"], each["site"]["line"]): each for each in process["findings"]}
    assert [rule for rule, number in found if number == 2] == ["scalar-access"]
    assert found["scalar-access", 2]["count"] == pytest.approx(1, abs=0.01)
    assert found["scalar-access", 2]["speedup"] == pytest.approx(3.03 / 2.63, abs=0.03)
    assert ("sync-in-loop", 1) not in found
    assert stalls(process)[9, "running"]["speedup"] == pytest.approx(3.03 / 1.03, rel=0.1)
    assert [site["line"] for site in process["sites"] if site["scalar_reads"]] == [2]


def test_samples_show_a_wait_for_the_device_however_much_work_follows(tmp_path):
    process = explain(jax_loop(10_000_000), tmp_path)
    assert process["ledger_ns"]["kernel"] / process["window_steps"] == pytest.approx(1e7, rel=0.02)
    assert shares(process)[9, "running"] == pytest.approx(2 / 2.5, abs=0.04)
    first = process["findings"][0]
    assert (first["rule"], first["site"]["line"]) == ("scalar-access", 2)
    assert first["speedup"] == pytest.approx(1.25, abs=0.02)
    assert "sync-in-loop" not in [each["rule"] for each in process["findings"]]


@pytest.mark.parametrize("lag", [0, 400_000])
def test_helpers_that_sleep_in_turn_do_not_hide_the_work_of_their_leader(tmp_path, lag):
    program = Program(interval=2_000_000, lag=lag)
    for step in range(600):
        for helper in HELPER, HELPER + 5:
            program.wait(helper, ())
        if step == 0:
            program.launch(line(3))
        program.spend(3_000_000, line(1))
        program.wait(MAIN, line(2))
        program.launch((), thread=HELPER + 5 * (step % 2))
        program.spend(20_000, line(2), BLOCKED)
    assert shares(explain(program, tmp_path))[1, "running"] > 0.85


def test_a_wait_that_a_helper_idles_through_is_one_sync(tmp_path):
    process = explain(jax_loop(10_000_000, reads=False), tmp_path)
    (sync,) = [each for each in process["findings"] if each["rule"] == "sync-in-loop"]
    assert (sync["site"]["line"], round(sync["count"], 1)) == (2, 1)


def test_rows_are_told_apart_and_end_where_a_vendors_library_is_entered(tmp_path):
    program = Program(interval=100_000)
    inside = [("libcudnn.so.9", "cudnnBackendExecute"), ("libcudnn.so.9", "execute_internal")]
    for _ in range(100):
        for file in "linear.py", "activation.py":
            stack = line(1, (f"{TORCH}/{file}", "forward", 1))
            program.spend(200_000, stack)
            program.spend(200_000, stack, AWAITS_GIL, holder=RIVAL)
            program.launch(stack)
        program.spend(200_000, line(2, DISPATCH), native=inside)
        program.launch(line(2, DISPATCH))
    text = kprobe("report", program.save(tmp_path)).stdout
    assert "forward (linear.py, torch)" in text and "forward (activation.py, torch)" in text
    assert text.count("waiting for the GIL") == 1
    assert "cudnnBackendExecute" in text and "execute_internal" not in text


def test_the_way_to_a_call_ends_at_its_last_python_function(tmp_path):
    program = Program(interval=0)
    for _ in range(300):
        program.spend(20_000, ())
        program.launch(line(1, DISPATCH), native=[("libtorch_cuda.so", "launch_internal")])
    assert "via _call_impl (torch)\n" in kprobe("report", program.save(tmp_path)).stdout


def test_a_sample_that_lost_its_python_frames_stays_on_a_line(tmp_path):
    program = Program(interval=100_000)
    for _ in range(100):
        program.spend(300_000, line(1))
        program.spend(100_000, (), native=[("libc.so.6", "malloc")])
        program.launch(line(1))
    truth = {(1, "running"): 0.75, (1, "unsampled"): 0.25}
    assert shares(explain(program, tmp_path)) == pytest.approx(truth, abs=0.05)
