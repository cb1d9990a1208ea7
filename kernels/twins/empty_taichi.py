"""Taichi."""

import taichi as ti
from on_taichi import fields, serve

(cell,) = fields((1,))


# Taichi launches nothing for a kernel that has no effect.
@ti.kernel
def touch():  # type: ignore[no-untyped-def]
    cell[0] = 0


serve(__doc__, touch)
