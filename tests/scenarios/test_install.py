"""An installed tree or an unpacked tarball works wherever it is moved to."""

import json
import re

import pytest
from standin import ENVIRONMENT, PROGRAMS
from support import BUILD, ROOT, run

AS_DOCUMENTED = """
    eval "$(kprobe env)"
    LD_PRELOAD=libkprobe.so "$0" >&2
    kprobe report kprobe-linked-*.kpt --format json
"""


def install(stage):
    run(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage])
    (command,) = stage.glob("**/bin/kprobe")
    return command.parent.parent


def unpack(stage):
    tarball = ROOT / run([ROOT / "tools/package"]).stdout.strip()
    run(["tar", "-C", stage, "-xf", tarball])
    (tree,) = stage.iterdir()
    return tree


@pytest.fixture(scope="module", params=[install, unpack])
def tree(request, tmp_path_factory):
    made = request.param(tmp_path_factory.mktemp("stage"))
    return made.rename(tmp_path_factory.mktemp("moved") / "it's here")


def test_env_makes_the_bare_preload_work(tmp_path, tree):
    env = {**ENVIRONMENT, "PATH": f"{tree}/bin:/usr/bin:/bin"}
    done = run(["sh", "-ec", AS_DOCUMENTED, PROGRAMS / "linked"], env, cwd=tmp_path)
    (process,) = json.loads(done.stdout)["processes"]
    assert process["counts"]["kernels"] == 25


def test_run_finds_its_own_library(tmp_path, tree):
    command = [tree / "bin/kprobe", "run", "--", "cat", "/proc/self/maps"]
    assert re.search(rf"{re.escape(str(tree))}/.*libkprobe\.so", run(command, cwd=tmp_path).stdout)


def test_tarball_takes_only_glibc_from_the_host(tmp_path):
    tree = unpack(tmp_path)
    libraries = re.findall(r"(\S+) => (\S+)", run(["ldd", tree / "bin/kprobe"]).stdout)
    from_host = {name for name, path in libraries if not path.startswith(str(tree))}
    assert "libc.so.6" in from_host
    assert from_host <= {"libc.so.6", "libm.so.6"}
