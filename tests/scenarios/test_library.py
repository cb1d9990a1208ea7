"""What libkprobe.so brings into a process, and whether its table agrees with CUDA's headers."""

import json
import re
import sys

import pytest
from support import BUILD, LIBRARY, ROOT, run

GLIBC = {
    "libc.so.6",
    "libdl.so.2",
    "libpthread.so.0",
    "ld-linux-x86-64.so.2",
    "ld-linux-aarch64.so.1",
}
# Weak references in the compiler's start-up files.
START_UP = {"_ITM_deregisterTMCloneTable", "_ITM_registerTMCloneTable", "__gmon_start__"}


def table(folder="cuda"):
    """Each row's signature, by name."""
    define = "-DCALL(name, count, signature, ...)=name signature"
    text = run(["cc", "-E", "-P", "-xc", define, ROOT / "preload" / folder / "calls.def"]).stdout
    return dict(re.findall(r'(\w+) "(.*?)"', text))


def counts(folder):
    """The number of arguments in each row of a table that has no signatures."""
    text = (ROOT / "preload" / folder / "calls.def").read_text()
    return {name: int(n) for name, n in re.findall(r"^(?:CALL|QUIET)\((\w+), (\d+)", text, re.M)}


def symbols(which):
    return set(run(["nm", "-D", which, "--format=just-symbols", LIBRARY]).stdout.split())


def test_needs_only_glibc():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run(["readelf", "-d", LIBRARY]).stdout)
    assert "libc.so.6" in needed
    assert set(needed) <= GLIBC


def test_imports_only_glibc():
    imports = symbols("--undefined-only")
    assert imports
    assert {name for name in imports if "@GLIBC_" not in name} <= START_UP


def test_exports_only_its_hooks():
    hooks = {*table(), "cuGetProcAddress", "cuGetProcAddress_v2", "dlsym", "InitializeInjection"}
    hooks |= {"_exit", "_Exit", "kill", "killpg", "fexecve", "dlclose"}
    hooks |= {"exec" + form for form in ["l", "lp", "le", "v", "vp", "ve", "vpe", "veat"]}
    hooks |= {
        "sigaction",
        "sigset",
        "signal",
        "ssignal",
        "bsd_signal",
        "sysv_signal",
        "__sysv_signal",
    }
    hooks |= {"cuptiSubscribe", "cuptiSubscribe_v2", "cuptiActivityRegisterCallbacks"}
    hooks |= {"cuptiActivityRegisterTimestampCallback"}
    hooks |= {"kprobe_begin", "kprobe_end", "kprobe_close"}
    hooks |= {"kprobeNegotiateVulkanLayer", *counts("opengl")}
    kokkos = {name for name in symbols("--defined-only") if name.startswith("kokkosp_")}
    assert len(kokkos) == 13
    assert symbols("--defined-only") - kokkos == hooks | {"InitializeInjectionNvtx2", *table("opencl")}


def test_imports_nothing_that_prints_or_forks():
    imports = {name.split("@")[0] for name in symbols("--undefined-only")}
    assert "write" in imports
    assert not imports & {"printf", "puts", "stdout", "fork"}


def test_static_tls_is_a_few_words():
    (size,) = re.findall(
        r"^ +TLS +(?:\S+ +){4}(\S+)", run(["readelf", "-lW", LIBRARY]).stdout, re.M
    )
    assert int(size, 16) <= 64


def test_can_be_opened_late_and_then_stays_inert(tmp_path):
    script = (
        "import ctypes, os, sys; ctypes.CDLL(sys.argv[1]); os.system('env | grep -c INJECTION')"
    )
    assert run([sys.executable, "-c", script, LIBRARY], cwd=tmp_path).stdout == "0\n"


def test_signatures_agree_with_cuptis_parameter_structures(tmp_path):
    """Compiles an assertion on the count, offsets and widths of each call's arguments."""
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    (include,) = [option["value"] for option in options if option["name"] == "toolkit_include"]
    compiler = ["cc", "-idirafter", include, "-idirafter", f"{include}/../extras/CUPTI/include"]
    source = tmp_path / "signatures.c"
    source.write_text("#include <stddef.h>\n#include <cupti.h>\n")
    text = run([*compiler, "-E", "-P", source]).stdout
    structures = dict(re.findall(r"struct (\w+)_params_st\s*\{(.*?)\}", text, re.DOTALL))

    signatures = table()
    checked = [name for name in signatures if name in structures]
    assert len(checked) > 0.75 * len(signatures)  # older headers lack the newest calls
    with source.open("a") as out:
        for name in checked:
            fields = re.findall(r"(\w+);", structures[name])
            assert len(fields) == len(signatures[name]), name
            offset = 0
            for field, role in zip(fields, signatures[name]):
                width = 4 if role in ",gwdf" else 64 if role == "H" else 8
                offset += offset % min(width, 8)
                # A narrower value still has four bytes to itself, before the next argument.
                size = f"sizeof((({name}_params *)0)->{field})"
                condition = f"offsetof({name}_params, {field}) == {offset} && "
                condition += f"{size} <= 4" if width == 4 else f"{size} == {width}"
                if role == "." and field == fields[-1]:  # a structure may be less aligned
                    condition = f"{size} == 8 && sizeof({name}_params) == {offset + 8}"
                print(f'_Static_assert({condition}, "{name}: {field}");', file=out)
                offset += width
    run([*compiler, "-fsyntax-only", source])


def test_opencl_signatures_agree_with_the_header():
    command = ["cc", "-E", "-P", "-DCL_TARGET_OPENCL_VERSION=300", "-include", "CL/cl.h", "-xc"]
    header = run([*command, "/dev/null"]).stdout
    roles = {
        "S": "cl_command_queue ",
        "F": "cl_kernel ",
        "g": "work_dim",
        "N": "size_t size",
        "3": "region",
        "b": "cl_bool blocking",
        "m": "cl_map_flags",
        "U": "_ptr",
        "O": "cl_event ",
        "W": "num_events",
        "E": "cl_event * event",
        "d": "image",
        "r": "image",
    }
    for name, signature in table("opencl").items():
        (text,) = re.findall(rf"\b{name}\((.*?)\)\s*(?:__attribute__\S*\s*)?;", header, re.DOTALL)
        parameters = re.sub(r"\(.*?\)", "", text, flags=re.DOTALL).split(",")
        assert len(parameters) == len(signature), name
        for parameter, role in zip(parameters, signature):
            assert roles.get(role, "") in parameter, name


@pytest.mark.parametrize(
    ("folder", "headers"), [("vulkan", "vulkan/vulkan_core.h"), ("opengl", "GL/glx.h EGL/egl.h")]
)
def test_counts_of_arguments_agree_with_the_headers(folder, headers):
    includes = [f"-include{name}" for name in headers.split()]
    header = run(["cc", "-E", "-P", "-DGL_GLEXT_PROTOTYPES", *includes, "-xc", "/dev/null"]).stdout
    for name, count in counts(folder).items():
        text = re.search(rf"\b{name}\b\W*?\(([^()]*)\)", header)[1]
        assert count == (0 if text.strip() == "void" else text.count(",") + 1), name
        assert not re.search(r"\b(GL)?(float|double|clampf) +\w+ *(,|$)", text), name
