"""Taichi, field[0]."""

import problem
import taichi as ti
from harness import serve
from on_taichi import fields

(cell,) = fields((1,))


def write() -> None:
    cell[0] = problem.value


write()
serve(__doc__, ti.sync, read=lambda: cell[0], upload=write)
