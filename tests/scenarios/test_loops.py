"""Which loops a report lists and explains, and what it says of them."""

import random
import textwrap

import pytest
from explained import PRELUDE, explain
from foreign import Program
from generated import text_of
from standin import CALL_COST, LATENCY, LAUNCH_COST, record_script
from support import as_json, complaint, kprobe, line_of, report, reports
from test_steps import KERNELS

READ = 'call("cuMemcpyDtoH_v2", host, data, 4)'
TRAINING = f"""
    def train_step():
        work(100_000)
        run(a)
        run(b)
    for epoch in range(3):  # epochs
        for step in range(100):  # training
            train_step()
            if step % 10 == 9:
                work(50_000)
                {READ}  # logs
        for _ in range(20):  # validation
            scale = 2
            run(slow)
            sync()
"""


def record(directory, body, *arguments, **options):
    prelude = KERNELS + 'slow = kernel("slow", 200_000)\n'
    return explain(directory, prelude + textwrap.dedent(body), *arguments, **options)


def at(directory, text):
    return line_of(directory / "script.py", text)


def install(directory, name, text):
    """Returns the lines with which a script can import the library."""
    path = directory / "site-packages" / name
    path.parent.mkdir(parents=True)
    (path.parent / "__init__.py").touch()  # or an installed package of that name would win
    path.write_text("from gpu import *\n" + textwrap.dedent(text))
    return f"import sys; sys.path.insert(0, {str(directory / 'site-packages')!r})\n"


@pytest.fixture
def training(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training")
    record(directory, TRAINING)
    return directory


def test_each_loop_has_its_line_its_count_and_its_verdict(training):
    process = report(training)
    assert [
        (loop["site"]["line"], loop["parent"], loop["steps"], loop["verdict"])
        for loop in process["loops"]
    ] == [
        (at(training, "# epochs"), None, 3, "host-bound"),
        (at(training, "# training"), 0, 300, "host-bound"),
        (at(training, "# validation"), 0, 60, "gpu-bound"),
    ]
    epochs, steps, validation = process["loops"]
    assert process["loop"]["site"] == steps["site"]
    assert steps["step_ns"] == process["loop"]["step_ns"] == 100_000 + 2 * LAUNCH_COST
    assert validation["step_ns"] == LAUNCH_COST + LATENCY + 200_000 + CALL_COST
    assert steps["share"] + validation["share"] == pytest.approx(epochs["share"], abs=0.02)
    text = text_of(training)
    assert (
        f"300 steps of 108 µs (108 µs without kprobe) · loop at script.py:{steps['site']['line']}"
        in text
    )
    assert f"other loop at script.py:{validation['site']['line']} · 60 steps of 207 µs" in text


def test_work_in_every_tenth_step_is_charged_as_a_tenth(training):
    process = report(training)
    (rare,) = process["loop"]["occasional"]
    assert (rare["site"]["line"], round(rare["every"])) == (at(training, "# logs"), 10)
    assert rare["step_ns"] == pytest.approx(5400, rel=0.1)
    assert process["window_ns"] / process["window_steps"] == pytest.approx(113_400, rel=0.01)
    assert "runs once every 10 steps, so each is charged a tenth of it" in text_of(training)


@pytest.mark.parametrize("text", ["# validation", "scale = 2", "run(slow)"])
def test_any_line_of_a_loop_chooses_it(training, text):
    process = report(training, "--loop", f"script.py:{at(training, text)}")
    assert (process["loop"]["steps"], process["verdict"]) == (60, "gpu-bound")


def test_a_line_of_a_function_chooses_the_loop_that_calls_it(training):
    assert report(training, "--loop", f"script.py:{at(training, 'run(b)')}")["loop"]["steps"] == 300


def test_every_command_takes_the_loop(training, tmp_path):
    loop = ["--loop", f"script.py:{at(training, '# validation')}"]
    checked = kprobe("check", training, "--max", "launches=1", *loop).stdout
    assert f"60 steps · loop at {loop[1]}" in " ".join(checked.split())
    kprobe("check", training, "--max", "launches=1", status=1)
    assert as_json("compare", training, training, *loop)["subject"]["step_ns"] == 207_000
    kprobe("export", training, "--format", "folded", "-o", tmp_path / "stacks", *loop)
    assert "train_step" not in (tmp_path / "stacks").read_text()


def test_a_line_in_no_loop_is_refused_with_the_loops_that_there_are(training):
    message = complaint("report", training, "--loop", "script.py:2")
    assert f"script.py:{at(training, '# training')} (300 steps)" in message
    assert f"script.py:{at(training, '# validation')} (60 steps)" in message
    for wrong in "script.py", "12", "script.py:", ":3", "script.py:-1":
        assert "FILE:LINE" in complaint("report", training, "--loop", wrong)


def test_the_loops_are_in_the_trace_and_not_in_the_file_at_hand(tmp_path):
    before = record(tmp_path, TRAINING)["loops"]
    (tmp_path / "script.py").write_text("pass\n")
    assert report(tmp_path)["loops"] == before


def test_an_epoch_of_very_many_calls_is_passed_over(tmp_path):
    body = """
        for _ in range(5):
            for _ in range(3500):
                run(a); run(b); run(c)
            sync()
    """
    process = record(tmp_path, body)
    assert process["loop"]["steps"] == 17_500
    assert [loop["steps"] for loop in process["loops"]] == [5, 17_500]


def test_two_calls_on_one_line_are_one_iteration(tmp_path):
    body = """
        for _ in range(30):
            run(a) or run(a)
    """
    assert record(tmp_path, body)["loop"]["steps"] == 30


def test_a_statement_of_several_lines_is_one_iteration(tmp_path):
    body = """
        for _ in range(30):
            run(
                run(b) or
                run(c) or a
            )
    """
    assert record(tmp_path, body)["loop"]["steps"] == 30


def test_the_last_look_at_a_condition_is_no_iteration(tmp_path):
    body = f"""
        left = iter(range(30, -1, -1))
        def goes_on():
            {READ}
            return next(left)
        while goes_on():
            run(a)
    """
    assert record(tmp_path, body)["loop"]["steps"] == 30


def test_a_librarys_logger_beside_the_step_makes_no_outer_loop(tmp_path):
    library = """
        def log(step, host, data):
            if step % 50 == 49:
                call("cuMemcpyDtoH_v2", host, data, 4)
    """
    body = """
        from logs.core import log
        def step():
            run(a)
            run(b)
        for number in range(500):
            step()
            log(number, host, data)
    """
    path = install(tmp_path, "logs/core.py", library)
    assert record(tmp_path, path + textwrap.dedent(body))["loop"]["steps"] == 500


def test_a_librarys_loop_whose_calls_are_all_in_branches_is_kept(tmp_path):
    library = """
        def predict(k, usual=True):
            if usual:
                launch(k)
                for _ in range(4):
                    launch(k)
        def batches(k):
            for _ in range(30):
                for _ in range(8):
                    launch(k)
                yield
        def evaluate(k):
            for _ in batches(k):
                predict(k)
    """
    path = install(tmp_path, "trainers/core.py", library)
    process = record(tmp_path, path + "from trainers.core import evaluate\nevaluate(a)\n")
    assert (process["loop"]["steps"], process["loop"]["site"]["function"]) == (30, "evaluate")


@pytest.mark.parametrize(("layers", "steps"), [("a, b, a, b, c", 40), ("a, b, a, b", 160)])
def test_a_loop_that_holds_only_a_librarys_shows_by_a_kernel_that_comes_once(
    tmp_path, layers, steps
):
    library = """
        def forward(layers):
            for layer in layers:
                launch(layer)
    """
    body = f"from nets.core import forward\nfor _ in range(40):\n    forward([{layers}])\n"
    loop = record(tmp_path, install(tmp_path, "nets/core.py", library) + body)["loop"]
    assert loop["steps"] == steps
    assert loop["site"]["function"] == ("<module>" if steps == 40 else "forward")


def test_one_call_of_a_framework_may_launch_several_kernels(tmp_path):
    library = """
        def invoke(tasks):
            list(map(launch, tasks))
    """
    body = """
        from taichi.kernel import invoke
        for _ in range(40):
            invoke([a, b, a, c])
    """
    process = record(
        tmp_path, install(tmp_path, "taichi/kernel.py", library) + textwrap.dedent(body)
    )
    assert (process["loop"]["steps"], process["loop"]["step_ns"]) == (40, 4 * LAUNCH_COST)


def test_a_frameworks_solver_may_take_any_number_of_rounds_in_each_call(tmp_path):
    library = """
        def solve(tasks):
            list(map(launch, tasks))
    """
    body = """
        from jax.solver import solve
        for step in range(40):
            solve([c, *[a, b] * (8 + step * step % 7), slow])
    """
    path = install(tmp_path, "jax/solver.py", library)
    assert record(tmp_path, path + textwrap.dedent(body))["loop"]["steps"] == 40


def test_generate_gets_its_prefill_and_its_time_per_token(tmp_path):
    library = """
        def _sample(model, tokens):
            while tokens:
                model(100_000)
                sync()
                tokens -= 1
        def generate(model):
            model(900_000)
            _sample(model, 48)
    """
    body = """
        from transformers.generation.utils import generate
        def model(ns):
            run(a)
            work(ns)
            run(b)
        for _ in range(6):
            run(c)
            generate(model)  # asks
    """
    path = install(tmp_path, "transformers/generation/utils.py", library)
    prompts, tokens = record(tmp_path, path + textwrap.dedent(body))["loops"]
    assert (prompts["steps"], tokens["steps"], tokens["name"]) == (6, 288, "decode")
    assert tokens["under"]["line"] == at(tmp_path, "# asks")
    assert tokens["first_ns"] == pytest.approx(908_000 + tokens["step_ns"], rel=0.01)
    text = text_of(tmp_path)
    assert "decode: 288 tokens of 112 µs" in text and "prefill 1.02 ms" in text
    text = text_of(tmp_path, "--loop", "utils.py:4")
    assert "prefill takes 1.02 ms up to the first token; then decode takes 112 µs per token" in text


@pytest.mark.parametrize("background", [40_000_000, 80_000_000])
@pytest.mark.parametrize("when", [-1, 100])
def test_a_step_ends_with_its_own_work(tmp_path, background, when):
    body = f"""
        own, other, long = new_stream(), new_stream(), kernel("long", {background})
        if {when} < 0: run(long, other)
        for step in range(1000):
            work(50_000)
            if step == {when}: run(long, other)
            run(a, own)
            sync(own)
        sync()
    """
    process = record(tmp_path, body)
    step = 50_000 + LAUNCH_COST + LATENCY + 1000 + CALL_COST
    assert (process["loop"]["step_ns"], process["loop"]["p99_ns"]) == (step, step)
    assert process["window_ns"] == pytest.approx(process["window_steps"] * step, rel=0.001)
    assert (
        process["verdict"] == "host-bound" and process["window_busy_ns"] < process["window_ns"] / 10
    )


def test_a_backlog_on_another_stream_is_the_loops_own_work(tmp_path):
    body = """
        own, other = new_stream(), new_stream()
        for step in range(400):
            if step % 2: run(slow, other)
            run(a, own)
        sync()
    """
    process = record(tmp_path, body)
    assert process["window_ns"] / process["window_steps"] == pytest.approx(100_000, rel=0.03)


def test_a_thread_for_each_request_is_one_loop(tmp_path):
    body = f"""
        import threading
        def serve():
            for _ in range(10):
                run(a)
            {READ}
        for _ in range(200):
            thread = threading.Thread(target=serve)
            thread.start()
            thread.join()
    """
    assert record(tmp_path, body)["loop"]["steps"] == 200
    kprobe("check", tmp_path, "--max", "launches=10", "--max", "scalar_reads=1")
    kprobe("check", tmp_path, "--max", "launches=9", status=1)


def test_the_slowest_twentieth_is_told_by_account_and_line(tmp_path):
    body = """
        for step in range(400):
            work(100_000)
            run(a)
            run(slow if step % 16 == 5 else b)  # varies
            sync()
    """
    slowest = record(tmp_path, body)["loop"]["slowest"]
    assert slowest["step_ns"] - slowest["usual_step_ns"] == slowest["gap_ns"]["kernel"] == 199_000
    assert [(line["site"]["line"], line["gap_ns"]) for line in slowest["lines"]] == [
        (at(tmp_path, "# varies"), 199_000)
    ]


def test_a_process_with_no_gpu_work_gets_no_report_beside_one_that_has_some(tmp_path):
    record_script(tmp_path, "init()")
    alone = kprobe("report", tmp_path).stdout
    assert "launched and copied nothing" in alone and "Taichi" not in alone
    record_script(tmp_path, PRELUDE + KERNELS + "for _ in range(9): run(a)")
    record_script(tmp_path, "init()")
    for medium in "text", "markdown", "html":
        assert "copied nothing" not in kprobe("report", tmp_path, "--format", medium).stdout
    verdicts = [process["verdict"] for process in reports(tmp_path, "--loop", "script.py:8")]
    assert sorted(verdicts) == ["host-bound", "no-gpu-work", "no-gpu-work"]


@pytest.mark.parametrize("seed", range(4))
def test_no_loop_is_invented_from_chance_where_there_are_no_stacks(tmp_path, seed):
    chance = random.Random(seed)
    steps, endless = Program(), Program()
    for _ in range(1000):
        for _ in range(10):
            steps.launch(f"k{chance.randrange(64)}")
            endless.launch(f"k{chance.randrange(64)}")
        steps.read()
    assert report(steps.save(tmp_path / "steps.json"))["loop"]["steps"] == 1000
    assert report(endless.save(tmp_path / "endless.json"))["loop"] is None


def test_ranges_are_the_steps_where_there_are_no_stacks(tmp_path):
    program = Program()
    for step in range(60):

        def body(count=1 + step % 5):
            for _ in range(count):
                program.scope("user_annotation", "layer", program.launch)

        program.scope("user_annotation", f"batch {step}", body)
    assert report(program.save(tmp_path / "trace.json"))["loop"]["steps"] == 60


def test_a_loop_that_only_waits_is_not_the_step(tmp_path):
    body = """
        for _ in range(5000):
            sync()
        for _ in range(40):
            launch(a)
            sync()
    """
    assert record(tmp_path, body)["loop"]["steps"] == 40
