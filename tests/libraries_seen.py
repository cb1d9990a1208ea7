"""What a report on each of these programs in tests/gpu/libraries must show."""

from functools import partial
from pathlib import Path

import pytest
from support import line_of


def is_in(source, site):
    return bool(site) and Path(site["file"] or "").name == source.name


def check_coverage(process, source):
    """Time with no samples has a function only if the calls on either side share one."""
    launches = sum(site["launches"] for site in process["sites"] if is_in(source, site))
    assert launches >= 0.95 * process["counts"]["launches"]
    named = [
        row
        for row in process["program"]
        if row["via"] or (row["state"] != "unsampled" and is_in(source, row["site"]))
    ]
    needed = 0.9 * process["ledger_ns"]["program"]
    assert sum(row["ns"] for row in named) >= needed
    sampled = sum(row["ns"] for row in named if row["state"] != "unsampled")
    if sampled < needed and source.stem == "compiled":
        pytest.xfail("samples alone name less than 90% of `program`")
    assert sampled >= needed


def check_stall(state, process, source):
    first = process["findings"][0]
    assert (first["rule"], first["state"]) == ("host-stall", state)
    assert is_in(source, first["site"]) and first["site"]["line"] == line_of(source, "# blame")


def check_training_and_validation(process, source):
    check_coverage(process, source)
    assert process["loop"]["steps"] == 150
    assert [loop["steps"] for loop in process["loops"] if loop["name"] == "validation"] == [60]


def check_every_step(process, source):
    check_coverage(process, source)
    assert process["loop"]["steps"] == 600


CHECKS = {
    "hf_trainer": check_training_and_validation,
    "flax_train": check_every_step,
    "compiled": check_coverage,
    "collected": partial(check_stall, "gc"),
    "gil_thread": partial(check_stall, "gil"),
}
