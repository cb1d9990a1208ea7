"""No gate passes a trace that has lost records."""

import shutil
import struct

import kpt
import pytest
from standin import record_script
from support import complaint, kprobe

LOOP = """
    init()
    scale = kernel("scale")
    for _ in range(50):
        launch(scale)
        sync()
"""


def record_into(directory, body=LOOP, **options):
    directory.mkdir()
    (trace,) = record_script(directory, body, **options).traces
    return trace


def without_end(data):
    """The first chunk alone, with no sections: a process that was killed before it did any work."""
    frame, _ = next(kpt.chunks(data))
    empty = kpt.compress(kpt.decompress(frame)[:32])
    return data[:16] + struct.pack("<I", len(empty)) + empty


SPOILERS = {
    "cut": (lambda data: data[:-5], "cut short"),
    "damaged": (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "damaged from byte"),
    "killed-at-once": (without_end, "killed"),
}


@pytest.fixture(params=[*SPOILERS, "dropped"])
def traces(request, tmp_path):
    """A whole trace, one with a loss, and the words that name the loss."""
    whole = record_into(tmp_path / "whole")
    if request.param == "dropped":
        return whole, record_into(tmp_path / "lossy", faults="drops"), "5 records lost"
    spoil, cause = SPOILERS[request.param]
    (tmp_path / "lossy.kpt").write_bytes(spoil(whole.read_bytes()))
    return whole, tmp_path / "lossy.kpt", cause


def test_check_names_the_file_and_the_loss(traces, tmp_path):
    whole, lossy, cause = traces
    kprobe("check", whole, "--max", "launches=1")
    (tmp_path / "job").mkdir()
    shutil.copy(whole, tmp_path / "job/a.kpt")
    shutil.copy(lossy, tmp_path / "job" / lossy.name)
    assert cause in complaint("check", lossy, "--max", "launches=1").split(lossy.name)[1]
    for operands in [whole, lossy], [lossy, whole], [tmp_path / "job"]:
        done = kprobe("check", *operands, "--max", "launches=1", status=2)
        assert cause in done.stderr.split(lossy.name)[1] and done.stdout.count("budget") == 1


def test_fail_slower_refuses_a_loss_on_either_side(traces):
    whole, lossy, cause = traces
    kprobe("compare", whole, whole, "--fail-slower", 5)
    for reference, subject in ([whole, lossy], [whole]), ([whole], [whole, lossy]):
        sides = ["--reference", *reference, "--subject", *subject]
        done = kprobe("compare", *sides, "--fail-slower", 5, status=2)
        assert cause in done.stderr.split(lossy.name)[1]
        kprobe("compare", *sides)
