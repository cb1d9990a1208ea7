"""Random programs of nested and successive loops, which count their own iterations."""

import random
from dataclasses import dataclass, field

KERNELS = 6


@dataclass
class Source:
    """One language's way to write each thing. Kernels and branches go by `chance`, as by data."""

    lines: list = field(default_factory=list)
    functions: list = field(default_factory=list)

    def add(self, depth, text):
        self.lines.append("    " * depth + text)


class Python(Source):
    launch = f"run(kernels[chance({KERNELS})])"
    read = 'call("cuMemcpyDtoH_v2", host, data, 4)'

    def loop(self, depth, number, trips, style):
        if style:
            self.add(depth, f"left{number} = {trips}")
            self.add(depth, f"while left{number}:  # loop {number}")
            self.add(depth + 1, f"left{number} -= 1")
        else:
            self.add(depth, f"for _ in range({trips}):  # loop {number}")
        self.add(depth + 1, f"counts[{number}] += 1")

    def branch(self, depth, condition):
        self.add(depth, f"if {condition}:")

    def otherwise(self, depth):
        self.add(depth, "else:")

    def function(self, name):
        self.add(0, f"def {name}():")

    def statement(self, depth, text):
        self.add(depth, text)

    def close(self, depth):
        pass

    def text(self, loops):
        head = f"""
import random
chance = random.Random(1).randrange
kernels = [kernel(f"k{{number}}") for number in range({KERNELS})]
counts = [0] * {loops}
"""
        tail = "main()\nprint(*counts)\n"
        return head + "\n".join(sum(self.functions, [])) + "\n" + tail


class C(Source):
    launch = f"cuLaunchKernel(kernels[chance({KERNELS})], 1, 1, 1, 1, 1, 1, 0, 0L, 0L, 0L)"
    read = "cuMemcpyDtoH_v2(&value, data, 4L)"

    def loop(self, depth, number, trips, style):
        if style:
            self.add(depth, f"int left{number} = {trips};")
            self.add(depth, f"while (left{number}--) {{ // loop {number}")
        else:
            self.add(depth, f"for (int i = {trips}; i; i--) {{ // loop {number}")
        self.add(depth + 1, f"counts[{number}]++;")

    def branch(self, depth, condition):
        self.add(depth, f"if ({condition}) {{")

    def otherwise(self, depth):
        self.add(depth, "} else {")

    def function(self, name):
        self.add(0, f"static void {name}_(void) {{")

    def statement(self, depth, text):
        self.add(depth, text.replace("()", "_()") + ";")

    def close(self, depth):
        self.add(depth, "}")

    def text(self, loops):
        head = f"""#include <stdio.h>
#include <stdlib.h>
static void *kernels[{KERNELS}], *data;
static int counts[{loops}], value;
static int chance(int count) {{ return rand() % count; }}
"""
        tail = f"""
int main(void) {{
    void *module;
    cuInit(0);
    cuModuleLoadData(&module, "");
    cuMemAlloc_v2(&data, 4L);
    for (int i = 0; i < {KERNELS}; i++)
        cuModuleGetFunction(&kernels[i], module, &"kkkkkkkk"[i]);
    main_();
    for (int i = 0; i < {loops}; i++)
        printf("%d ", counts[i]);
}}
"""
        return head + "\n".join(sum(self.functions, [])) + tail


class Writer:
    """Each iteration makes a call of its own, or it would leave no sign in a trace."""

    def __init__(self, source, seed):
        self.source, self.chance = source, random.Random(seed)
        self.loops = self.names = 0
        self.function("main", lambda: [self.loop(1, 0) for _ in range(self.chance.randint(1, 3))])
        self.text = source.text(self.loops)

    def function(self, name, write):
        outer, self.source.lines = self.source.lines, []
        self.source.function(name)
        write()
        self.source.close(0)
        self.source.functions.append(self.source.lines)
        self.source.lines = outer

    def perhaps_apart(self, depth, write):
        if self.chance.random() < 0.7:
            return write(depth)
        self.names += 1
        name = f"part{self.names}"
        self.function(name, lambda: write(1))
        self.source.statement(depth, f"{name}()")

    def call(self, depth):
        self.source.statement(
            depth, self.chance.choice([self.source.launch] * 3 + [self.source.read])
        )

    def loop(self, depth, level):
        number, self.loops = self.loops, self.loops + 1
        fewest = self.chance.randint(2, 4) if level else self.chance.randint(20, 40)
        trips = self.chance.choice([f"{fewest}", f"{fewest - 1} + chance(4)"])
        self.source.loop(depth, number, trips, self.chance.random() < 0.3)
        self.perhaps_apart(depth + 1, lambda inner: self.body(inner, level, number))
        self.source.close(depth)

    def choice(self, depth):
        self.source.branch(depth, "chance(2)")
        self.call(depth + 1)
        self.source.otherwise(depth)
        self.call(depth + 1)
        self.source.close(depth)

    def body(self, depth, level, number):
        def rare(at):
            every = self.chance.choice([3, 10])
            condition = f"counts[{number}] % {every} == {self.chance.choice([0, 1])}"
            self.source.branch(at, self.chance.choice([condition, "chance(5) == 0"]))
            self.call(at + 1)
            self.source.close(at)

        def inner(at):
            self.loop(at, level + 1)

        kinds = [self.call, self.choice, rare, rare] + [inner] * (2 if level < 2 else 0)
        parts = self.chance.choices(kinds, k=self.chance.randint(0, 3))
        parts.append(self.call if inner in parts else self.chance.choice([self.call, self.choice]))
        self.chance.shuffle(parts)
        for part in parts:
            self.perhaps_apart(depth, part)
