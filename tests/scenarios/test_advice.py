"""Advice that could change a program's results says when it does not, in every framework."""

import re

import pytest
from explained import explain
from support import ROOT

FILES = {
    "none": "/site-packages/cuda/driver.py",
    "taichi": "/site-packages/taichi/lang/kernel_impl.py",
    "cupy": "/site-packages/cupy/cuda/device.py",
    "numba": "/site-packages/numba/cuda/dispatcher.py",
    "pytorch": "/site-packages/torch/_tensor.py",
    "triton": "/site-packages/triton/runtime/jit.py",
    "jax": "/site-packages/jax/_src/pjit.py",
    "julia": "/.julia/packages/CUDA/src/execution.jl",
    "pyopencl": "/site-packages/pyopencl/array.py",
}
PRELUDE = """
def inside(action, *arguments): return action(*arguments)
inside.__code__ = inside.__code__.replace(co_filename={!r})
short, k, long = kernel("short", 1000), kernel("k", 1_000_000), kernel("long", 50_000_000)
module = create("cuModuleLoadData", b"")
go = partial(inside, run)
driver = partial(inside, call)
"""
UP = 'driver("cuMemcpyHtoD_v2", data, host, {})'
DOWN = 'driver("cuMemcpyDtoH_v2", host, data, {})'
STEPS = [
    ("scalar-access", ["go(k)", DOWN.format(4)]),
    ("scalar-access", ["go(k)", UP.format(4)]),
    ("sync-in-loop", ["go(k)", "inside(sync, 0)"]),
    ("alloc-in-loop", ["work(900_000); go(k)", 'driver("cuMemFree_v2", inside(device, 64_000))']),
    ("recompile", ["go(k)", 'work(9_000_000); inside(create, "cuModuleLoadData", b"")']),
    ("round-trip-copy", [UP.format(1 << 24), "go(k)", DOWN.format(1 << 24)]),
    ("pageable-copy", [UP.format(1 << 24), "go(k)"]),
    ("blocking-copy", ["work(900_000); go(k)", UP.format(4096)]),
    ("blocking-copy", ["work(900_000); go(k)", DOWN.format(4096)]),
    ("redundant-call", ["go(short)", 'inside(create, "cuModuleGetFunction", module, b"k")']),
    ("launch-bound", ["for _ in range(50): work(10_000); go(short)"]),
    ("host-stall", ["work(9_000_000); go(k)"]),
    ("small-grid", ["inside(launch, long)", "inside(sync, 0)"]),
]

# A change that can alter results, and the words of which one must come with it.
HAZARDS = [
    (r"loop inside|time steps", r"static|no thread touches"),
    (r"[Mm]erge |[Ff]use (the )?kernels", r"no thread touches"),
    (r"[Cc]apture them|cuda\.graph|command_buffer", r"same arguments"),
    (r"one jax\.jit|jit once", r"what changes as arguments"),
    (r"once, after the loop|sync around", r"Keep a wait|ti\.sync"),
    (r"block_until_ready\(\) once", r"if no step overwrites"),
    (r"pinned\(|pinned_array|[Pp]in (it|the)|ALLOC_HOST_PTR", r"wait for it before"),
    (r"(Allocate|Create the (ti|cuda|buffer)).* once", r"outlast the step|wait for it"),
    (r"before the loop and|keep the data in|to_device\(a\)|Keep it a CuArray", r"nor changes it"),
    (r"every so many steps", r"act on the value late"),
    (r"[Aa]sk once|device_put|create the tensor once|Close over", r"does not change"),
    (r"each element a|largest there|grid\(1\)|launch_configuration|Batch", r"independent"),
    (r"smaller BLOCK", r"whole row"),
    (r"num_workers", r"split its data"),
    (r"fixed shapes|shapes fixed", r"mask"),
    (r"before timing|warms up first", r"a copy|block_until_ready"),
]


PIECE = r'"((?:[^"\\\n]|\\.)*)"|(KP_\w+_CAVEAT)'


def check(advice):
    for change, condition in HAZARDS:
        assert not re.search(change, advice) or re.search(condition, advice), advice


def advice_for(directory, framework, rule, body, **options):
    process = explain(directory, PRELUDE.format(FILES[framework]) + body, **options)
    return {finding["rule"]: finding["advice"] for finding in process["findings"]}[rule]


def loop(lines):
    return "for step in range(30):\n" + "".join(f"    {line}\n" for line in lines) + "sync()\n"


@pytest.mark.parametrize("framework", FILES)
def test_each_change_that_can_alter_results_comes_with_its_condition(tmp_path, framework):
    for number, (rule, lines) in enumerate(STEPS):
        check(advice_for(tmp_path / str(number), framework, rule, loop(lines)))
    cold = "go(short)\nsync()\n"
    check(advice_for(tmp_path / "cold", framework, "cold-measurement", cold, faults="lazy-loading"))


@pytest.mark.parametrize("framework", ["taichi", "numba", "pyopencl"])
def test_time_steps_are_never_sent_into_a_parallel_loop(tmp_path, framework):
    advice = advice_for(tmp_path, framework, "launch-bound", loop(dict(STEPS)["launch-bound"]))
    assert "loop inside" not in advice
    assert ("ti.static(range(n))" if framework == "taichi" else "time step") in advice


@pytest.mark.parametrize(
    ("rule", "file", "words"),
    [
        ("recompile", "torch/_inductor/runtime/triton_heuristics.py", "TORCH_LOGS"),
        ("scalar-access", "torch/distributions/distribution.py", "validate_args"),
    ],
)
def test_advice_names_only_what_the_stack_shows(tmp_path, rule, file, words):
    body = loop(next(lines for name, lines in STEPS if name == rule))
    assert words not in advice_for(tmp_path / "plain", "pytorch", rule, body)
    process = explain(tmp_path, PRELUDE.format(f"/site-packages/{file}") + body)
    assert words in {finding["rule"]: finding["advice"] for finding in process["findings"]}[rule]


def test_advice_that_no_script_here_draws_out_has_its_condition_too():
    def text_of(literals):
        return "".join(
            caveats[name] if name else text for text, name in re.findall(PIECE, literals)
        )

    header = (ROOT / "analyzer/frameworks/caveats.h").read_text()
    caveats = dict(re.findall(r'(KP_\w+_CAVEAT)[\s\\]+"(.*)"', header))
    sources = [*ROOT.glob("analyzer/frameworks/*.c"), *ROOT.glob("analyzer/explain/rules/**/*.c")]
    texts = [
        text_of(match[0])
        for source in sources
        for match in re.finditer(rf"(?:(?:{PIECE})\s*)+", source.read_text())
    ]
    assert sum("clFinish" in text or "pauses between kernels" in text for text in texts) > 5
    for text in texts:
        check(text)
