"""The first advice on real library programs, against what following it gained on the GPU."""

import pytest
from support import RECORDINGS, ROOT, line_of, report

LIBRARIES = RECORDINGS / "libraries"
# The rule, words of its advice, and the measured gain; see docs/accuracy.md.
FOLLOWED = {
    "compiled": ("launch-bound", 'mode="reduce-overhead"', 1.94),
    "flax_train": ("host-stall", "nnx.split()", 1.91),
    "hf_trainer": ("setup-in-loop", "fixed shapes", 2.70),
    "mgpcg": ("sync-in-loop", "kernel_profiler=True", 1.35),
    "pyg_gcn": ("scalar-access", "cached=True", 1.37),
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_the_first_advice_delivers(name):
    rule, words, gain = FOLLOWED[name]
    first = report(LIBRARIES / f"{name}.kpt")["findings"][0]
    assert first["rule"] == rule and words in first["advice"]
    assert 1 / first["speedup"] == pytest.approx(1 / gain, abs=0.15)


@pytest.mark.parametrize("name", ["cupy_cg", "server"])
def test_no_graph_is_promised_where_there_is_no_cheap_fix(name):
    found = report(LIBRARIES / f"{name}.kpt")["findings"]
    assert "no cheap fix" in found[0]["advice"]
    assert not [each for each in found if each["rule"] == "launch-bound" and each["speedup"]]


def test_one_setting_is_one_finding():
    found = report(LIBRARIES / "mgpcg.kpt")["findings"]
    assert sum("kernel_profiler" in each["advice"] for each in found) == 1
    assert not [each for each in found if "ti.sync()" in each["advice"] and each["speedup"] > 1.05]


def test_a_graph_names_the_reads_that_stop_it():
    found = report(LIBRARIES / "pyg_gcn.kpt")["findings"]
    (graph,) = [each for each in found if each["rule"] == "launch-bound"]
    lines = {found[index]["site"]["line"] for index in graph["requires"]}
    source = ROOT / "tests/gpu/libraries/pyg_gcn.py"
    assert lines >= {line_of(source, "self.c1(x, ei)"), line_of(source, "out[mask]")}
