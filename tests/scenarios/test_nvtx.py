"""Which NVTX ranges reach the trace."""

from collections import Counter

import pytest
from standin import PROGRAMS, record


def ranges_of(directory, *arguments):
    """The names of the ranges in the order of their ends, and the number that were dropped."""
    recording = record([PROGRAMS / "range-forms", *arguments], directory, mode="host")
    trace = recording.records()
    return [trace.strings[each.name] for each in trace.ranges], recording.report()["dropped"]


@pytest.mark.parametrize(("form", "count"), [("started", 50_000), ("open", 12_000), ("deep", 4000)])
def test_outer_ranges_survive_their_inner_ones(tmp_path, form, count):
    names, dropped = ranges_of(tmp_path, form, count)
    assert (Counter(names), dropped) == ({"inner": count, "pushed": 1, "outer": 1}, 0)


def test_past_the_limit_on_open_ranges_inner_ones_are_dropped_and_counted(tmp_path):
    names, dropped = ranges_of(tmp_path, "open", 20_000)
    assert names[-2:] == ["pushed", "outer"]
    assert dropped and names.count("inner") + dropped == 20_000


def test_past_the_limit_on_nesting_the_outer_ones_stay(tmp_path):
    names, _ = ranges_of(tmp_path, "deep", 10_000)
    assert names == ["inner"] * 4095 + ["pushed", "outer"]


def test_wide_characters_in_every_form(tmp_path):
    assert ranges_of(tmp_path, "wide")[0] == [
        "push é步🚀",
        "start \ufffd",
        "described",
        "described",
        "registered",
        "outlasts the domain's",
        "步" * 37,
        "pushed",
        "outer",
    ]
