"""Runs a validation case. See ../validation.py for the protocol."""

import os
import statistics
import sys
import time


def busy(microseconds):
    """Host work of a known length."""
    end = time.perf_counter_ns() + microseconds * 1000
    while time.perf_counter_ns() < end:
        pass


def turn(step, steps, synchronize):
    step()
    synchronize()
    start = time.perf_counter_ns()
    for _ in range(steps):
        step()
    synchronize()
    return (time.perf_counter_ns() - start) / steps


def run(slow, fixed, synchronize, steps=40, rounds=7):
    racing = sys.argv[1] == "race"
    for step in (slow, fixed) if racing else (slow,):
        turn(step, 2, synchronize)
    print("ready", flush=True)
    while sys.stdin.readline():
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        if not racing:
            print("measured", turn(slow, 5 * steps, synchronize), 0, flush=True)
            continue
        pairs = [
            (turn(slow, steps, synchronize), turn(fixed, steps, synchronize)) for _ in range(rounds)
        ]
        gain = statistics.median(before / after for before, after in pairs)
        print("measured", statistics.median(before for before, _ in pairs), gain, flush=True)
