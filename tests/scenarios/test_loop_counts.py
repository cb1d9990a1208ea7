"""Every loop of a random program gets the count that the program itself arrived at."""

import os
import re

import pytest
from explained import PRELUDE
from native import build_program
from nests import C, Python, Writer
from standin import record, record_script
from support import report

SEEDS = range(int(os.environ.get("KPROBE_TEST_NESTS", "12")))


def check_counts(directory, source, printed):
    counts = [int(word) for word in printed.split()]
    lines = {
        line: counts[int(found[1])]
        for line, text in enumerate(source.read_text().splitlines(), 1)
        if (found := re.search(r" loop (\d+)$", text))
    }
    listed = {loop["site"]["line"]: loop["steps"] for loop in report(directory)["loops"]}
    assert listed and listed.items() <= lines.items()
    for line in lines.keys() - listed.keys():
        loop = report(directory, "--loop", f"{source.name}:{line}")["loop"]
        assert (loop["site"]["line"], loop["steps"]) == (line, lines[line])


@pytest.mark.parametrize("seed", SEEDS)
def test_python(tmp_path, seed):
    done = record_script(tmp_path, PRELUDE + Writer(Python(), seed).text)
    check_counts(tmp_path, tmp_path / "script.py", done.stdout)


@pytest.mark.parametrize("seed", SEEDS)
def test_c(tmp_path, seed):
    source = tmp_path / "nest.c"
    source.write_text(Writer(C(), seed).text)
    program = build_program(source, f"-O{seed % 2}")
    check_counts(tmp_path, source, record([program], tmp_path).stdout)
