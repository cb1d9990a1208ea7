"""Each way to install works wherever it is moved to, and the packages need only an old glibc."""

import json
import re
import shutil
import sys
import zipfile

import pytest
import shaders
from old_root import GLIBC, OldRoot
from standin import ENVIRONMENT, LINKED, kernel_counts
from support import BUILD, ROOT, kprobe, line_of, report, run

AS_DOCUMENTED = """
    eval "$(kprobe env)"
    LD_PRELOAD=libkprobe.so "$0" >&2
    kprobe report kprobe-linked-*.kpt --format json
"""


@pytest.fixture(scope="module")
def packages():
    wheel, tarball = run([ROOT / "tools/package"]).stdout.splitlines()
    return {"wheel": ROOT / wheel, "tarball": ROOT / tarball}


@pytest.fixture(scope="module")
def portable_packages(request):
    ask = ["bash", "-c", "source tools/packaging/compiler; can_target_oldest_glibc"]
    if run(ask, cwd=ROOT, status=None).returncode == 1:
        pytest.skip(f"building for glibc {GLIBC} takes micromamba, on a glibc before 2.38")
    return request.getfixturevalue("packages")


def unpack(package, folder):
    if package.suffix == ".whl":
        with zipfile.ZipFile(package) as wheel:
            wheel.extractall(folder)
    else:
        run(["tar", "-C", folder, "--strip-components=1", "-xf", package])
    return folder


def install_wheel(wheel, folder):
    run([sys.executable, "-m", "venv", "--without-pip", folder])
    run([sys.executable, "-m", "pip", "--python", folder, "install", "--no-index", wheel])
    return folder


@pytest.fixture(scope="module")
def from_meson(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    run(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage])
    (command,) = stage.glob("**/bin/kprobe")
    return command.parent.parent


@pytest.fixture(scope="module")
def from_tarball(packages, tmp_path_factory):
    return unpack(packages["tarball"], tmp_path_factory.mktemp("stage"))


@pytest.fixture(scope="module")
def from_wheel(packages, tmp_path_factory):
    return install_wheel(packages["wheel"], tmp_path_factory.mktemp("stage"))


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """By way of a wheel. It is not optimised, which would take minutes."""
    stage = tmp_path_factory.mktemp("stage")
    source = stage / "source"
    local = shutil.ignore_patterns(".*", "build", "build-*", "dist", "tests")
    shutil.copytree(ROOT, source, ignore=local)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in ["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]:
        run(["git", *step], cwd=source)
    quick = "--config-settings=setup-args=-Dbuildtype=plain"
    run([sys.executable, "-m", "pip", "wheel", quick, "--wheel-dir", stage, f"git+file://{source}"])
    (wheel,) = stage.glob("kprobe-*.whl")
    return install_wheel(wheel, stage / "environment")


@pytest.fixture(scope="module", params=["from_meson", "from_tarball", "from_wheel", "from_git"])
def tree(request, tmp_path_factory):
    made = request.getfixturevalue(request.param)
    return made.rename(tmp_path_factory.mktemp("moved") / "it's here")


def test_env_makes_the_bare_preload_work(tmp_path, tree):
    env = {**ENVIRONMENT, "PATH": f"{tree}/bin:/usr/bin:/bin"}
    done = run(["sh", "-ec", AS_DOCUMENTED, LINKED], env, cwd=tmp_path)
    (process,) = json.loads(done.stdout)["processes"]
    assert process["counts"]["kernels"] == 25


def test_run_finds_its_own_library(tmp_path, tree):
    command = [tree / "bin/kprobe", "run", "--", "cat", "/proc/self/maps"]
    assert re.search(rf"{re.escape(str(tree))}/.*libkprobe\.so", run(command, cwd=tmp_path).stdout)


def test_the_references_and_their_twins_come_along(tree):
    command = tree / "bin/kprobe"
    assert run([command, "ref"]).stdout == kprobe("ref").stdout
    race = [command, "ref", "empty", "--with", "jax", "--format", "json"]
    native, twin = json.loads(run(race, {**ENVIRONMENT, "KPROBE_PYTHON": sys.executable}).stdout)[
        "contestants"
    ]
    assert native["outcome"] == "ran"
    assert "is not installed" in twin["reason"]


def test_the_manual_page_and_completions_come_along(tree):
    assert (tree / "share/man/man1/kprobe.1").read_text() == kprobe("manual").stdout
    for shell, script in {
        "bash": "bash-completion/completions/kprobe.bash",
        "zsh": "zsh/site-functions/_kprobe",
    }.items():
        assert (tree / "share" / script).read_text() == kprobe("completion", shell).stdout


def test_calibrate_finds_its_workers(tmp_path, tree):
    run([tree / "bin/kprobe", "calibrate"], {**ENVIRONMENT, "XDG_CACHE_HOME": tmp_path})
    assert [path for path in (tmp_path / "kprobe").iterdir() if path.suffix != ".lock"]


def test_vulkans_loader_finds_the_layer(tmp_path, tree):
    program = shaders.compile_program("vulkan", tmp_path, "-lvulkan")
    env = {**shaders.ENVIRONMENT, "KPROBE_MODE": "full"}
    run([tree / "bin/kprobe", "run", "-o", tmp_path / "traces", "--", program, ""], env)
    assert kernel_counts(report(tmp_path / "traces")) == {"vecadd": 50}


def contents(package, folder):
    """Each file of a package, by its path."""
    return {
        path: path.read_bytes() for path in unpack(package, folder).rglob("*") if path.is_file()
    }


def binaries(package, folder):
    """What readelf says of each program and library."""
    found = {
        path.name: run(["readelf", "--wide", "-dSV", path]).stdout
        for path, data in contents(package, folder).items()
        if data.startswith(b"\x7fELF")
    }
    assert {"kprobe", "libkprobe.so", "kprobe-kernels"} <= set(found)
    return found.values()


both = pytest.mark.parametrize("kind", ["wheel", "tarball"])


@both
def test_a_package_takes_only_glibc_from_the_host(tmp_path, packages, kind):
    for text in binaries(packages[kind], tmp_path):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", text)
        assert "libc.so.6" in needed
        assert not [name for name in needed if not re.match(r"lib(c|m|dl|pthread)\.|ld-", name)]


@both
def test_a_package_tells_nothing_of_where_it_was_built(tmp_path, packages, kind):
    for text in binaries(packages[kind], tmp_path):
        assert not re.search(r"\(R(UN)?PATH\)|\.z?debug_|\.symtab", text)
    places = re.compile(re.escape(bytes(ROOT)) + rb"/|/build-package|/tmp\.\w{10}/")
    assert not [
        path for path, data in contents(packages[kind], tmp_path).items() if places.search(data)
    ]


@both
def test_a_package_has_the_terms_of_its_libraries(tmp_path, packages, kind):
    files = contents(packages[kind], tmp_path)
    terms = {path.name: data for path, data in files.items() if path.parent.name == "licenses"}
    libraries = ["archive", "bz2", "dw", "elf", "iberty", "lzma", "sqlite3", "yajl", "zstd"]
    for package in [*(f"lib{name}-dev" for name in libraries), "nettle-dev", "zlib1g-dev"]:
        assert package.encode() in terms["README"]
        for text in re.findall(rb"/common-licenses/([\w.-]*\w)", terms[package]):
            assert text.decode() in terms
    assert b"GNU LESSER GENERAL PUBLIC LICENSE" in terms["LGPL-3"]


@both
def test_a_package_needs_no_newer_glibc_than_the_manual_says(tmp_path, portable_packages, kind):
    (floor,) = re.findall(r"glibc 2\.(\d+) or later", (ROOT / "docs/install.md").read_text())
    assert f"2.{floor}" == GLIBC
    for text in binaries(portable_packages[kind], tmp_path):
        versions = re.findall(r"Name: (\S+) +Flags", text)
        assert versions
        for version in versions:
            assert version.startswith("GLIBC_2.") and int(version.split(".")[1]) <= int(floor)


def test_auditwheel_agrees_with_the_wheels_tag(portable_packages):
    wheel = portable_packages["wheel"]
    *_, python, abi, platform = wheel.stem.split("-")
    assert (python, abi) == ("py3", "none")
    assert platform.startswith(f"manylinux_{GLIBC.replace('.', '_')}_")
    verdict = " ".join(run([sys.executable, "-m", "auditwheel", "show", wheel]).stdout.split())
    assert f'consistent with the following platform tag: "{platform}"' in verdict


@both
def test_a_package_records_and_reports_on_the_oldest_glibc(tmp_path, portable_packages, kind):
    example = ROOT / "examples/cooling.py"
    shutil.copy(example, tmp_path)
    root = OldRoot(tmp_path)
    assert root.run("/lib64/libc.so.6").stdout.splitlines()[0].endswith(f"version {GLIBC}.")
    assert not root.run("command -v cc gcc clang || true").stdout
    if kind == "wheel":
        shutil.copy(portable_packages[kind], tmp_path)
        root.run("python -m venv --system-site-packages --without-pip .")
        root.run("python -m pip install --no-index kprobe-*.whl")
        found = root.run("python -c 'import kprobe; print(kprobe._installation.library())'")
        assert found.stdout == "/home/lib/kprobe/libkprobe.so\n"
    else:
        unpack(portable_packages[kind], tmp_path)

    said = root.run("kprobe run -o traces -- python cooling.py slow").stderr
    assert f"cooling.py:{line_of(example, 'src_offset')} reads 8 scalars per step" in said
    assert " µs" in said  # though the root has no locale
    (process,) = json.loads(root.run("kprobe report --format json traces").stdout)["processes"]
    assert kernel_counts(process) == {"cool": 1001, "watch": 1}
    assert process["complete"]
    race = json.loads(root.run("kprobe ref empty --with opencl --format json").stdout)
    assert {entry["name"]: entry["outcome"] for entry in race["contestants"]}["opencl"] == "ran"
