"""A second reader of .kpt files, after docs/format.md, for what a report does not show."""

import ctypes
import io
import linecache
import struct
from itertools import accumulate
from types import SimpleNamespace

ASYNC, FROM_HOST, TO_HOST, PINNED, MANAGED, CAPTURED, ESCAPED, BATCH, IN_GRAPH = (
    1 << bit for bit in range(9)
)
ALL_STREAMS = 1 << 11
CUDA, OPENCL, VULKAN, OPENGL, CPU = 1, 2, 4, 5, 6
NATIVE, PYTHON = 1, 2
PROBE, QUEUE_FULL, LAZY_LOAD, JIT, SAMPLE = range(1, 6)
KERNEL, GRAPH = 1, 4
PAUSED, CALLS, RESTING, TIMED, NODES = range(5)
LEGACY, BLOCKING, INDEPENDENT, UNORDERED = range(4)
TORN, RUNNING, BLOCKED, AWAITS_GIL, COLLECTS = range(5)
SCOPE, LOOP, BRANCH = range(1, 4)

TABLES = {
    2: ("properties", "key value"),
    3: ("functions", "name category api"),
    4: ("modules", "path"),
    5: ("frames", "caller module address file function line language"),
    6: ("symbols", "frame file function line"),
    7: ("shapes", "name grid_x grid_y grid_z block_x block_y block_z shared_bytes registers"),
    9: ("streams", "context handle thread kind device"),
    10: (
        "calls",
        "start duration function thread result flags correlation stream python_stack native_stack"
        " object bytes destination source",
    ),
    11: ("operations", "start duration kind flags correlation device queue shape bytes release"),
    12: ("overheads", "start duration thread kind"),
    13: ("ranges", "start duration thread name"),
    15: ("switches", "start duration thread level detached scheduled"),
    16: ("dependencies", "start thread event"),
    17: (
        "samples",
        "start duration thread state python_stack native_stack holder holder_stack awaited",
    ),
    18: ("sources", "file path size modified"),
    19: ("constructs", "file kind line body last next"),
    20: ("migrations", "start duration bytes flags"),
}

zstd = ctypes.CDLL("libzstd.so.1")


def decompress(frame):
    size = ctypes.c_size_t(len(frame))
    payload = ctypes.create_string_buffer(zstd.ZSTD_getFrameContentSize(frame, size))
    assert zstd.ZSTD_decompress(payload, ctypes.c_size_t(len(payload)), frame, size) == len(payload)
    return payload.raw


def compress(payload):
    frame = ctypes.create_string_buffer(len(payload) + 1000)
    room, size = ctypes.c_size_t(len(frame)), ctypes.c_size_t(len(payload))
    used = zstd.ZSTD_compress(frame, room, payload, size, 1)
    return frame[:used]


def chunks(data):
    """Yields each chunk's frame and the offset at which it ends."""
    magic, version, offset = struct.unpack_from("<8sII", data)
    assert (magic, version) == (b"\x89KPT\r\n\x1a\n", 1)
    while offset < len(data):
        (size,) = struct.unpack_from("<I", data, offset)
        offset += 4 + size
        yield data[offset - size : offset], offset


def replace(path, old, new):
    """Changes a trace's strings in place."""
    assert len(old) == len(new)
    data = path.read_bytes()
    frames = [compress(decompress(frame).replace(old, new)) for frame, _ in chunks(data)]
    path.write_bytes(data[:16] + b"".join(struct.pack("<I", len(each)) + each for each in frames))


class Cursor(io.BytesIO):
    def varint(self):
        value = shift = 0
        while (byte := self.read(1)[0]) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def block(self):
        return Cursor(self.read(self.varint()))

    def column(self, rows):
        """The next column, which is all zeros if the file lacks it."""
        block = self.block() if self.tell() < len(self.getvalue()) else Cursor(bytes(rows))
        coded = [block.varint() for _ in range(rows)]
        return [value % 2**64 for value in accumulate((n >> 1) ^ -(n & 1) for n in coded)]


def read(path, only=None):
    """The trace's tables. Each call also gets its function's `name` and its stream's record.

    `only` names the one table to fill, for a trace that is too long to hold.
    """
    trace = SimpleNamespace(strings=[None], dropped=0, **{name: [] for name, _ in TABLES.values()})
    for frame, _ in chunks(path.read_bytes()):
        payload = Cursor(decompress(frame))
        trace.dropped += struct.unpack("<24xQ", payload.read(32))[0]
        while payload.tell() < len(payload.getvalue()):
            kind, body = payload.varint(), payload.block()
            if kind == 1:
                trace.strings += body.read().decode(errors="replace").split("\0")[:-1]
            elif kind in TABLES and only in (None, TABLES[kind][0]):
                table, fields = TABLES[kind][0], TABLES[kind][1].split()
                rows = body.varint()
                for row in zip(*[body.column(rows) for _ in fields]):
                    getattr(trace, table).append(SimpleNamespace(**dict(zip(fields, row))))
    for call in trace.calls:
        call.name = trace.strings[trace.functions[call.function - 1].name]
        call.stream = trace.streams[call.stream - 1] if call.stream else None
    return trace


def level_at(trace, time):
    return [switch.level for switch in trace.switches if switch.start + switch.duration <= time][-1]


def stack(trace, frame):
    """The file, function and line of each frame, outermost first."""
    frames = []
    while frame:
        record = trace.frames[frame - 1]
        frames.append((trace.strings[record.file], trace.strings[record.function], record.line))
        frame = record.caller
    return frames[::-1]


def source_line(file, line):
    return linecache.getline(file or "", line).strip()


def properties(trace):
    return {trace.strings[row.key]: trace.strings[row.value] for row in trace.properties}
