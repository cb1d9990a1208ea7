"""Builds native code for a test, and reads native stacks from a trace's raw records."""

from standin import ENVIRONMENT, STANDIN, Recording
from support import kprobe, run


def build_library(directory, name, text, *flags):
    source, library = directory / f"{name}.c", directory / f"{name}.so"
    source.write_text(text)
    run(["cc", "-w", "-shared", "-fPIC", *flags, source, "-o", library, STANDIN / "libcuda.so.1"])
    return library


def build_program(source, *flags):
    """The source may call the driver without its header."""
    program = source.with_suffix("")
    run(
        [
            "cc",
            "-w",
            "-Wno-implicit-function-declaration",
            "-g",
            *flags,
            source,
            "-o",
            program,
            STANDIN / "libcuda.so.1",
            "-lpthread",
        ]
    )
    return program


def record_with_symbols(command, directory, **env):
    done = kprobe("run", "-o", directory, "--", *command, env=ENVIRONMENT | env)
    return Recording(done, directory)


class Stacks:
    """Gives a stack's functions, innermost first; None for a frame that has no name."""

    def __init__(self, trace):
        self.trace = trace
        self.symbols = {symbol.frame: symbol for symbol in trace.symbols}

    def frames(self, stack):
        while stack:
            yield stack
            stack = self.trace.frames[stack - 1].caller

    def function(self, frame):
        record = self.trace.frames[frame - 1]
        return self.trace.strings[(self.symbols.get(frame) or record).function]

    def __getitem__(self, stack):
        return [self.function(frame) for frame in self.frames(stack)]
