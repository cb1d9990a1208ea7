"""Writes the trace of an imagined Python program with samples, so that every share is known."""

import os
import random
import struct
from collections import defaultdict

import kpt

MAIN, HELPER, RIVAL = 1, 2, 3
LAUNCH, COPY, SYNC, NOTIFY = 1, 2, 3, 4  # ids of the functions
CALL_NS, LATENCY_NS = 4000, 2000
TORCH = "/venv/lib/python3.12/site-packages/torch"


def varint(value):
    coded = bytearray()
    while value > 0x7F:
        coded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*coded, value])


def block(data):
    return varint(len(data)) + data


def table(kind, rows):
    columns = b""
    for field in kpt.TABLES[kind][1].split():
        values = [row.get(field, 0) for row in rows]
        steps = [value - last for value, last in zip(values, [0, *values])]
        columns += block(b"".join(varint(step << 1 ^ step >> 63) for step in steps))
    return varint(kind) + block(varint(len(rows)) + columns)


def line(number, *beneath):
    """A stack: this line of `step` in train.py, then frames as (file, function, line)."""
    return (("train.py", "<module>", 99), ("train.py", "step", number), *beneath)


class Program:
    """Threads take turns. Each one that is not at work stays where `wait` last left it."""

    def __init__(self, interval=1_000_000, torn=0.0, lag=0):
        """`lag` is how long after the main thread the others are sampled."""
        self.lag = lag
        self.now = self.ready = 10**9
        self.interval, self.torn, self.chance = interval, torn, random.Random(1)
        self.next_sample = self.now if interval else 2**60
        self.strings, self.frames, self.waiting = {}, {(): 0}, {}
        self.rows = defaultdict(list)
        self.rows[2] = [{"key": self.string("mode"), "value": self.string("full")}]
        functions = {
            "cuLaunchKernel": 2,
            "cuMemcpy": 5,
            "cuCtxSynchronize": 7,
            "cuLaunchHostFunc": 4,
        }
        for name, category in functions.items():
            self.rows[3].append({"name": self.string(name), "category": category, "api": kpt.CUDA})
        self.rows[7] = [{"name": self.string("k"), "grid_x": 4096, "block_x": 256}]
        self.rows[9] = [{"context": 1}]

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings) + 1) if text else 0

    def stack(self, frames):
        if frames not in self.frames:
            file, function, number = frames[-1]
            names = {"file": self.string(file), "function": self.string(function), "line": number}
            self.rows[5].append({"caller": self.stack(frames[:-1]), "language": 2, **names})
            self.frames[frames] = len(self.rows[5])
        return self.frames[frames]

    def native_stack(self, frames):
        """From (library, function), outermost first."""
        if not frames:
            return 0
        key = ("native", *frames)
        if key not in self.frames:
            library, function = frames[-1]
            self.rows[4].append({"path": self.string(os.path.join(TORCH, "lib", library))})
            row = {"module": len(self.rows[4]), "address": 16, "language": kpt.NATIVE}
            row["caller"] = self.native_stack(frames[:-1])
            self.rows[5].append(row)
            self.frames[key] = len(self.rows[5])
            self.rows[6].append({"frame": self.frames[key], "function": self.string(function)})
        return self.frames[key]

    def wait(self, thread, stack):
        self.waiting[thread] = stack

    def spend(self, time, stack, state=kpt.RUNNING, thread=MAIN, holder=(), native=()):
        self.now += time
        while self.next_sample < self.now:
            threads = {other: (where, kpt.BLOCKED) for other, where in self.waiting.items()}
            for each, (where, doing) in (threads | {thread: (stack, state)}).items():
                row = {"start": self.next_sample, "duration": self.interval, "thread": each}
                row["start"] += self.lag * (each != MAIN)
                if self.chance.random() >= self.torn:
                    row |= {"state": doing, "python_stack": self.stack(where)}
                    row["native_stack"] = self.native_stack(native) if each == thread else 0
                    row |= {"holder": RIVAL, "holder_stack": self.stack(holder)} if holder else {}
                self.rows[17].append(row)
            self.next_sample += self.chance.randint(self.interval // 2, self.interval * 3 // 2)

    def call(self, function, stack, thread, until=0, **fields):
        duration = max(CALL_NS, until - self.now)
        fields |= {"start": self.now, "duration": duration, "function": function, "stream": 1}
        fields |= {"thread": thread, "python_stack": self.stack(stack)}
        self.rows[10].append({"correlation": len(self.rows[10]) + 1, **fields})
        self.spend(duration, stack, thread=thread)

    def launch(self, stack, kernel=1000, thread=MAIN, native=()):
        self.call(LAUNCH, stack, thread, object=1, native_stack=self.native_stack(native))
        start = max(self.now + LATENCY_NS, self.ready)
        self.ready = start + kernel
        times = {"start": start, "duration": kernel, "correlation": len(self.rows[10])}
        self.rows[11].append({"kind": kpt.KERNEL, "shape": 1, **times})

    def sync(self, stack, thread=MAIN):
        self.call(SYNC, stack, thread, self.ready + LATENCY_NS)

    def read(self, stack, thread=MAIN):
        self.call(COPY, stack, thread, self.ready + LATENCY_NS, bytes=4, flags=kpt.TO_HOST)

    def notify(self, stack, thread=MAIN):
        self.call(NOTIFY, stack, thread)

    def transfer(self, size, direction, thread):
        """As a helper of JAX's does it: in the stream, with a host function to tell of its end."""
        flags = direction | kpt.ASYNC | kpt.PINNED
        self.call(COPY, (), thread, bytes=size, flags=flags)
        start = max(self.now + LATENCY_NS, self.ready)
        self.ready = start + 5000
        times = {"start": start, "duration": 5000, "correlation": len(self.rows[10])}
        self.rows[11].append({"kind": 2, "flags": flags, "bytes": size, **times})
        self.notify((), thread)

    def own_work(self, time, stack):
        """kprobe's."""
        self.rows[12].append({"start": self.now, "duration": time, "thread": MAIN, "kind": 1})
        self.spend(time, stack)

    def save(self, directory):
        sections = [varint(1) + block("".join(f"{text}\0" for text in self.strings).encode())]
        for kind, rows in sorted(self.rows.items()):
            sections += [table(kind, rows[at : at + 4096]) for at in range(0, len(rows), 4096)]
        sections.append(varint(14) + block(varint(1) + block(varint(self.now << 1))))
        path = directory / "sampled.kpt"
        with path.open("wb") as file:
            file.write(struct.pack("<8sII", b"\x89KPT\r\n\x1a\n", 1, 16))
            for number, section in enumerate(sections):
                frame = kpt.compress(struct.pack("<4Q", number, 0, 0, 0) + section)
                file.write(struct.pack("<I", len(frame)) + frame)
        return path
