"""compare takes the same loop on both sides, or gives no verdict."""

import pytest
from support import as_json, kprobe, warning_kinds
from test_loops import READ, at, record

PHASES = """
    {padding}
    for _ in range({training}):  # training
        work(100_000)
        for _ in range({launches}):
            run(a)
        sync()
    for _ in range(200):  # validation
        work({validation})
        run(b); run(c)
        sync()
"""


def make(directory, padding="pass", training=100, launches=10, validation=30_000):
    record(directory, PHASES.format(**locals()))
    return directory


@pytest.fixture
def old(tmp_path):
    return make(tmp_path / "old")


def test_a_loop_is_found_again_after_it_has_moved_and_is_no_longer_the_largest(old, tmp_path):
    new = make(tmp_path / "new", padding="\n" * 7, launches=1)
    result = as_json("compare", old, new)
    assert result["subject"]["site"]["line"] == at(new, "# training")
    assert result["ratio"] == pytest.approx(108 / 144, rel=0.01)


def test_the_line_of_a_loop_may_be_either_versions(old, tmp_path):
    new = make(tmp_path / "new", padding="\n" * 40, validation=300_000)
    for version in old, new:
        result = as_json("compare", old, new, "--loop", f"script.py:{at(version, '# validation')}")
        assert result["reference"]["site"]["line"] == at(old, "# validation")
        assert result["subject"]["site"]["line"] == at(new, "# validation")
        assert result["verdict"] == "slower"


def test_a_shorter_run_has_the_same_steps(old, tmp_path):
    assert as_json("compare", old, make(tmp_path / "new", training=10))["ratio"] == 1


def test_more_work_in_each_step_is_slower(old, tmp_path):
    assert as_json("compare", old, make(tmp_path / "new", launches=100))["verdict"] == "slower"


@pytest.mark.parametrize("frames", [100, 37])
def test_steps_that_are_different_units_get_no_verdict(tmp_path, frames):
    """Without the read, nothing shows where a frame ends."""
    body = """
        for _ in range({}):
            for _ in range(20):
                work(10_000)
                run(a)
                run(b)
            {}
    """
    record(tmp_path / "old", body.format(100, READ))
    record(tmp_path / "new", body.format(frames, "pass"))
    sides = "compare", tmp_path / "old", tmp_path / "new"
    result = as_json(*sides)
    assert (result["verdict"], result["ratio"]) == ("unclear", None)
    assert "different-work" in warning_kinds(result)
    assert "no verdict" in kprobe(*sides).stdout
    kprobe(*sides, "--fail-slower", "5", status=2)


def test_even_steps_resolve_a_difference_that_uneven_ones_do_not(tmp_path):
    body = """
        for step in range(200):
            work({} + step % 7 * {})
            run(a)
    """
    for jitter, verdict in (0, "slower"), (500, "unclear"):
        sides = [tmp_path / f"{jitter}-{host}" for host in (50_000, 60_000)]
        for side, host in zip(sides, (50_000, 60_000)):
            record(side, body.format(host, jitter))
        assert as_json("compare", *sides)["verdict"] == verdict
