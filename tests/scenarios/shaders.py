"""Runs the programs in tests/shaders, on Mesa."""

from standin import Recording
from support import LIBRARY, ROOT, check_ledger, run

SOURCES = ROOT / "tests/shaders"
ENVIRONMENT = {"EGL_PLATFORM": "surfaceless", "TI_SKIP_VERSION_CHECK": "ON"}
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}


def compile_program(name, directory, *libraries):
    source, program = SOURCES / f"{name}.c", directory / name
    run(["cc", "-g", "-D_GNU_SOURCE", "-I", ROOT, source, "-o", program, *libraries])
    return program


def record(command, directory, mode="full", **env):
    env = {**ENVIRONMENT, "LD_PRELOAD": LIBRARY, "KPROBE_MODE": mode, **env}
    return Recording(run(command, env, cwd=directory), directory)


def sound_report(recording):
    process = recording.report()
    assert (process["complete"], process["dropped"]) == (True, 0)
    check_ledger(process)
    return process
