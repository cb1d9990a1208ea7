"""What the reports of tests/gpu/workloads must say, whether recorded now or kept as fixtures."""

from support import ROOT, kprobe, line_of, report

SOURCES = ROOT / "tests/gpu/workloads"
SCREEN_LINES = 24


def check_launch_bound(trace, steps, text, advice):
    process = report(trace)
    assert (process["verdict"], process["loop"]["steps"]) == ("host-bound", steps)
    first = process["findings"][0]
    assert first["rule"] == "launch-bound"
    assert first["site"]["line"] == line_of(SOURCES / f"{trace.stem}.py", text)
    screen = kprobe("report", trace).stdout.splitlines()[:SCREEN_LINES]
    assert advice in "".join(screen)


def check_ranges(trace):
    product, small = report(trace, "--range", "product"), report(trace, "--range", "small")
    assert (product["verdict"], product["loop"]["steps"]) == ("gpu-bound", 20)
    assert product["ledger_ns"]["scalar"] == 0
    assert (small["verdict"], small["loop"]["steps"]) == ("host-bound", 100)


CHECKS = {
    "transformers_generate": lambda trace: check_launch_bound(
        trace, 40, "model.generate", "cache_implementation"
    ),
    "torch_training": lambda trace: check_launch_bound(trace, 40, "loss = ", "torch.compile"),
    "torch_ranges": check_ranges,
}
