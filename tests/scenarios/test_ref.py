"""kprobe ref on the stand-in driver. It runs no code, so only the empty kernel can be right."""

import re

import pytest
from standin import TWINS
from support import BUILD, ROOT, as_json, kprobe, report, run

FRAMEWORKS = ("taichi", "cupy", "numba", "pytorch", "triton", "jax")


def ref(*arguments, status=0, **env):
    league = as_json("ref", *arguments, env={**TWINS, **env}, status=status)
    return {entry["name"]: entry for entry in league["contestants"]}


def test_every_framework_has_its_twins():
    listing = dict(re.findall(r"^(\w+) .*\n((?: .*\n)+)", kprobe("ref").stdout, re.MULTILINE))
    for workload in ("empty", "scalar", "vecadd", "matvec", "matmul"):
        assert {"native", *FRAMEWORKS} <= set(re.findall(r"[\w-]+", listing[workload]))


def test_the_kernels_are_compiled_from_their_sources():
    run([ROOT / "tools/generate-ptx", "--check"])
    run([ROOT / "tools/generate-spirv", "--check"])


def test_a_twins_gap_is_explained_and_a_missing_framework_skipped(tmp_path):
    league = ref("empty", "--with", "wasteful,cupy,native:step=sync", "--keep", tmp_path)
    assert list(league) == ["native", "wasteful", "cupy", "native:step=sync"]
    assert league["cupy"]["outcome"] == "skipped" and "cupy is not" in league["cupy"]["reason"]
    native, twin = league["native"], league["wasteful"]
    assert twin["cause"] == "host" and twin["ratio"] > 5
    assert max(twin["gap_ns"], key=twin["gap_ns"].get) == "program"
    assert sum(twin["ledger_ns"].values()) == twin["step_ns"]
    assert sum(twin["gap_ns"].values()) == twin["step_ns"] - native["step_ns"]
    assert [(row["name"], row["subject"]["count"]) for row in twin["copies"]] == [
        ("scalar read", 1)
    ]
    assert twin["kernels"][0]["reference"]["name"] == "empty_f32"
    (kept,) = tmp_path.glob("*/wasteful")
    assert report(kept)["counts"]["scalar_reads"] > 0


def test_settings_for_other_recordings_have_no_say(tmp_path):
    league = ref("empty", "--with", "", "--keep", tmp_path / "new/traces", KPROBE_DELAY="1h")
    (native,) = league.values()
    assert sum(native["ledger_ns"].values()) == native["step_ns"]
    assert list(tmp_path.glob("new/traces/*/native/*.kpt"))


def test_the_table_fits_and_nothing_is_left_behind(tmp_path):
    text = kprobe(
        "ref", "empty", "--with", "wasteful,jax", env={**TWINS, "TMPDIR": tmp_path}
    ).stdout
    assert max(map(len, text.splitlines())) <= 100
    assert "+1 scalar read" in " ".join(text.split()) and "Skipped jax" in text
    assert not list(tmp_path.iterdir())


def test_a_wrong_result_is_never_timed():
    league = ref("vecadd", "--size", "1000", "--with", "threads,mpi", status=1)
    assert league["native"]["outcome"] == "failed" and "differs" in league["native"]["reason"]
    assert "step_ns" not in league["native"]
    for baseline in ("threads", "mpi"):
        assert league[baseline]["cpu"] and league[baseline]["step_ns"] > 0


@pytest.mark.parametrize("name", ["scalar", "copy", "matvec", "matmul", "multinomial"])
def test_each_check_refuses_a_kernel_that_did_nothing(name):
    size = [] if name == "scalar" else ["--size", "33"]
    done = kprobe("ref", name, *size, "--with", "", env=TWINS, status=2)
    assert "its result differs from the CPU's" in done.stderr


def test_the_threads_share_out_a_size_that_does_not_divide():
    arguments = "vecadd", "threads", 300_001, 1, "float64", 1, 1, "l"
    assert "@ready" in run([BUILD / "kernels/kprobe-kernels", *arguments], input="\n").stdout


def test_a_twin_that_breaks_is_reported_and_the_others_go_on(tmp_path):
    (tmp_path / "empty_raises.py").write_text("raise ValueError('no \\x1b[31mluck')")
    (tmp_path / "empty_dies.sh").write_text("echo out of ideas; kill -9 $$")
    arguments = ["ref", "empty", "--with", "raises,dies"]
    text = kprobe(*arguments, env={**TWINS, "KPROBE_TWINS": tmp_path}, status=1).stdout
    assert "Failed raises: ValueError: no" in text and "\x1b" not in text
    assert "Failed dies: it was ended by a signal (Killed): out of ideas" in text
    assert re.search(r"native .* 1\.00x", text)


def test_with_no_gpu_it_says_so():
    env = {**TWINS, "STANDIN_FAULTS": "no-device"}
    assert "no NVIDIA GPU" in kprobe("ref", "copy", "--size", 9, env=env, status=2).stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["matvex"], "matvec"),
        (["matvec", "--with", "taychi"], "taichi"),
        (["matvec", "--size", "0"], "not a size"),
        (["matvec", "--size", "1e7"], "over 1e12"),
        (["matvec", "--block", "64x64"], "1,024 threads"),
        (["matvec", "--with", "tuned:speed=9"], "none of size="),
        (["vecadd", "--size", "3x4"], "one number"),
        (["scalar", "--step", "sync"], "get,set"),
        (["empty", "--runs", "0"], "--runs"),
    ],
)
def test_bad_usage(arguments, message):
    assert message in kprobe("ref", *arguments, status=2).stderr
