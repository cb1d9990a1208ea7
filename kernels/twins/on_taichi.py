"""What Taichi's twins share: the runtime, and fields for the inputs and the result."""

import os
from typing import Any, Callable, Optional

import harness
import problem
import taichi as ti

real = ti.f64 if problem.dtype == "float64" else ti.f32
back_ends = {"vulkan": ti.vulkan, "opengl": ti.opengl, "cpu": ti.cpu}
arch = back_ends.get(problem.name.partition("-")[2], ti.cuda)
if arch == ti.opengl and "DISPLAY" not in os.environ:
    os.environ.setdefault("EGL_PLATFORM", "surfaceless")
ti.init(arch=arch, default_fp=real, enable_fallback=False)


def fields(result_shape: tuple[int, ...]) -> list[Any]:
    return [ti.field(real, shape) for shape in (*(a.shape for a in problem.inputs), result_shape)]


def serve(summary: Optional[str], launch: Callable[[], object], *arrays: Any) -> None:
    def upload() -> None:
        for field, source in zip(arrays, problem.inputs):
            field.from_numpy(source)

    upload()
    harness.serve(summary, ti.sync, launch, arrays[-1].to_numpy if arrays else None, upload)
