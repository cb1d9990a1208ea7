"""python headless.py FRAMES example.py: runs a Taichi example unchanged, with no display."""

import runpy
import sys

import taichi as ti
import tick

N = int(sys.argv[1])
Base = ti.GUI


class GUI(Base):
    def __init__(self, *a, **k):
        super().__init__(*a, show_gui=False, **k)
        self.k = 0

    def get_event(self, *a):
        return False

    def is_pressed(self, *a):
        return False

    running = True

    def show(self, *a):
        self.fps_limit = 100000
        super().show()
        tick.tick()
        self.k += 1
        if self.k >= N:
            sys.exit(0)


ti.GUI = GUI
sys.argv = sys.argv[2:]
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    tick.done()
