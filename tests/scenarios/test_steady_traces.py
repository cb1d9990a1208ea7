"""A steady run of short steps is explained from excerpts before it is too long to hold."""

import pytest
from generated import finding_at, generate
from support import report


@pytest.mark.parametrize("windows", [0, 1], ids=["full", "auto"])
def test_excerpts_agree_with_all_the_steps(tmp_path, windows):
    generate(tmp_path, steps=1850, windows=windows, drift=20)
    abridged, whole = report(tmp_path), report(tmp_path, "--every-step")
    assert abridged["abridged"] and not whole["abridged"]
    assert abridged["loop"]["steps"] == whole["loop"]["steps"] == 1850
    assert abridged["gpu"] == whole["gpu"]
    for key in "step_ns", "untraced_step_ns":
        assert abridged["loop"][key] == pytest.approx(whole["loop"][key], rel=0.01)
    gain = finding_at(whole, "launch-bound", 10)["speedup"]
    assert finding_at(abridged, "launch-bound", 10)["speedup"] == pytest.approx(gain, rel=0.05)


@pytest.mark.parametrize(
    "settings",
    [{"steps": 100, "launches": 1000}, {"steps": 1000, "stall": 10**9, "stall_step": 500}],
    ids=["long-steps", "uneven"],
)
def test_any_other_run_is_held_whole(tmp_path, settings):
    generate(tmp_path, **settings)
    whole = report(tmp_path, "--every-step")
    assert report(tmp_path) == whole | {"trace": str(*tmp_path.iterdir())}
