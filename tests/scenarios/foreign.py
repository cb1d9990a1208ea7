"""Makes other profilers' traces of an imagined program. Times are microseconds."""

import json
import sqlite3

import pytest
from support import ROOT

SHARED = ROOT.parent / "shared/traces"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared/traces")
PID = 4242


class Program:
    """One host thread and its streams. It keeps the events as the PyTorch profiler lists them."""

    def __init__(self, now=1000):
        self.now = now
        self.events = []
        self.done = {}
        self.correlation = 0

    def event(self, category, name, start, duration, row=(PID, PID), **arguments):
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": row[0], "tid": row[1]}
            | {"ts": start, "dur": duration, "args": arguments}
        )

    def work(self, duration):
        self.now += duration

    def call(self, name, until=0, duration=4):
        self.correlation += 1
        end = max(self.now + duration, until)
        self.event("cuda_runtime", name, self.now, end - self.now, correlation=self.correlation)
        self.now = end + 1

    def submit(self, call, category, name, duration, stream, **arguments):
        self.call(call)
        start = max(self.now + 1, self.done.get(stream, 0) + 1)
        self.done[stream] = start + duration
        arguments |= {"correlation": self.correlation, "device": 0, "stream": stream}
        self.event(category, name, start, duration, (0, stream), **arguments)

    def launch(self, name="scale", duration=5, stream=7):
        shape = {"grid": [512, 1, 1], "block": [256, 1, 1]}
        self.submit("cudaLaunchKernel", "kernel", name, duration, stream, **shape)

    def copy(self, name, size, duration=2, stream=7):
        self.submit("cudaMemcpyAsync", "gpu_memcpy", name, duration, stream, bytes=size)

    def sync(self, stream=7):
        self.call("cudaStreamSynchronize", self.done.get(stream, 0) + 2)

    def read(self):
        self.copy("Memcpy DtoH (Device -> Pinned)", 4)
        self.sync()

    def scope(self, category, name, body, **arguments):
        start, position = self.now, len(self.events)
        self.work(1)
        body()
        self.event(category, name, start, self.now - start, **arguments)
        self.events.insert(position, self.events.pop())

    def document(self):
        device = {"id": 0, "name": "Imagined GPU", "numSms": 4, "warpSize": 32}
        return {"schemaVersion": 1, "deviceProperties": [device], "traceEvents": self.events}

    def save(self, path):
        path.write_text(json.dumps(self.document()))
        return path


def training(steps=6, kernel="scale", now=1000):
    """Each step: two launches and a read, under markers, Python functions and operators."""
    program = Program(now)

    def step():
        for _ in range(2):
            program.work(30)
            program.scope("cpu_op", "aten::mul", lambda: program.launch(kernel))
        program.scope("python_function", "train.py(9): log", read)

    def read():
        program.scope("python_function", "torch/_tensor.py(40): __float__", item)

    def item():
        program.scope(
            "cpu_op", "aten::item", lambda: program.scope("cpu_op", "aten::inner", program.read)
        )

    for number in range(steps):
        program.scope(
            "user_annotation",
            f"ProfilerStep#{number}",
            lambda: program.scope("python_function", "train.py(3): step", step),
        )
    return program


def two_streams(noted):
    """The second stream waits for the first, and the host for the step before."""
    program, ends = Program(), []

    def note(name, stream, record, awaited):
        arguments = {"wait_on_stream": awaited, "wait_on_cuda_event_record_corr_id": record}
        arguments |= {"correlation": program.correlation, "stream": stream}
        if noted:
            program.event("cuda_sync", name, program.now - 2, 1, (0, stream), **arguments)

    for _ in range(12):
        program.done[7] = program.done.get(9, 0)
        program.launch("produce", 600, stream=7)
        program.call("cudaEventRecord")
        program.call("cudaStreamWaitEvent")
        note("Stream Wait Event", 9, program.correlation - 1, 7)
        program.done[9] = program.done[7]
        program.launch("consume", 400, stream=9)
        program.call("cudaEventRecord")
        ends.append((program.correlation, program.done[9]))
        program.call("cudaStreamWaitEvent")
        note("Stream Wait Event", 7, program.correlation - 1, 9)
        if len(ends) > 1:
            program.call("cudaEventSynchronize", ends[-2][1] + 2)
            note("Event Sync", -1, ends[-2][0], 9)
    return program


def save_as_nsight(path, programs):
    """`programs` maps process ids to programs. Like nsys, it leaves out the empty tables."""
    strings, tables = {}, {}

    def string(text):
        return strings.setdefault(text, len(strings) + 1)

    for pid, program in programs.items():
        process = 1 << 48 | pid << 24
        for event in program.events:
            arguments, name = event["args"], event["name"]
            row = {"start": event["ts"] * 1000, "end": (event["ts"] + event["dur"]) * 1000}
            on_host = row | {"globalTid": process | event["tid"]}
            link = {"correlationId": arguments.get("correlation")}
            on_device = row | link | {"globalPid": process, "deviceId": 0, "streamId": event["tid"]}
            if event["cat"] in ("cuda_runtime", "cuda_driver"):
                table = "CUPTI_ACTIVITY_KIND_RUNTIME"
                version = "_v7000" if name.startswith("cuda") else ""
                row = on_host | link | {"nameId": string(name + version), "returnValue": 0}
            elif event["cat"] == "kernel":
                table = "CUPTI_ACTIVITY_KIND_KERNEL"
                row = on_device | {"demangledName": string(name)}
                for key in ("grid", "block"):
                    row |= {key + axis: size for axis, size in zip("XYZ", arguments[key])}
            elif event["cat"] == "gpu_memcpy":
                table = "CUPTI_ACTIVITY_KIND_MEMCPY"
                up, host = "HtoD" in name, int("Pinned" in name)
                row = on_device | {"bytes": arguments["bytes"], "copyKind": 1 if up else 2}
                row |= {"srcKind": host if up else 2, "dstKind": 2 if up else host}
            elif event["cat"] in ("user_annotation", "cpu_op"):
                table = "NVTX_EVENTS"
                row = on_host | {"text": name + ", op_id = 1" * (event["cat"] == "cpu_op")}
            else:
                continue
            tables.setdefault(table, []).append(row)
    string("SECRET_TOKEN=hunter2")
    tables["StringIds"] = [{"id": number, "value": text} for text, number in strings.items()]
    tables["META_DATA_EXPORT"] = [{"name": "EXPORT_PRODUCT_NAME", "value": "Nsight Systems"}]
    database = sqlite3.connect(path)
    database.execute("PRAGMA page_size = 512")
    for table, rows in tables.items():
        database.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
        marks = ", ".join(f":{column}" for column in rows[0])
        database.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
    database.commit()
    database.close()
    return path
