"""How a report, a comparison and a league show what is inside `program`."""

import re

import pytest
from documents import markdown_tables, rows, visit
from kpt import AWAITS_GIL, BLOCKED, COLLECTS
from sampled import TORCH, Program, line
from standin import TWINS
from support import as_json, kprobe

FETCH = (f"{TORCH}/_tensor.py", "fetch", 10)
CONVERT = (
    FETCH,
    (f"{TORCH}/a.py", "a", 1),
    (f"{TORCH}/a.py", "b", 2),
    (f"{TORCH}/a.py", "cast", 3),
)
FILL = (FETCH, (f"{TORCH}/a.py", "fill", 9))
RIVAL = (("train.py", "log", 70),)


def save(directory, parts, steps=200, kernel=1000, **options):
    """Each part of the step is the arguments of `spend`, with its time in microseconds."""
    program = Program(**{"interval": 100_000, **options})
    for _ in range(steps):
        for time, stack, *rest in parts:
            program.spend(time * 1000, stack, *rest)
        program.launch(line(40), kernel)
        program.sync(line(41))
    directory.mkdir(exist_ok=True)
    return program.save(directory)


def text_of(*arguments, **env):
    return kprobe(*arguments, env={"COLUMNS": 200, **env}).stdout


def section(text, start):
    """Its heading, and its other lines."""
    (found,) = [part for part in text.split("\n\n") if part.startswith(start)]
    heading, *lines = found.splitlines()
    return heading, lines


def figures(lines):
    """By name, indented if it is a function's, each row's last time in microseconds."""
    pattern = r".* ([+-]?[\d.]+) (µs|ms)(?: +\d+%)?  ( *\S.*)"
    matches = filter(None, (re.fullmatch(pattern, each) for each in lines))
    return {match[3]: float(match[1]) * (1000 if match[2] == "ms" else 1) for match in matches}


def test_the_first_screen_has_the_parts_and_the_functions_under_their_lines(tmp_path):
    parts = [
        (300, line(1, *CONVERT)),
        (150, line(1, *FILL)),
        (250, line(2)),
        (170, line(3), COLLECTS),
        (130, line(4, FETCH), AWAITS_GIL, 1, RIVAL),
        (10, line(5), BLOCKED),
    ]
    text = text_of("report", save(tmp_path, parts))
    heading, lines = section(text, "Inside program")
    shares = {name: int(share) for name, share in re.findall(r"[:,] ([\w ]+) (\d+)%", heading)}
    truth = {"torch": 45, "your code": 25, "garbage collection": 17, "the GIL": 13, "blocked": 1}
    assert list(shares) == list(truth) and shares == pytest.approx(truth, abs=2)
    truth = {
        "train.py:1": 450,
        "  fetch › … › cast (torch)": 300,
        "  fetch › fill (torch)": 150,
        "train.py:2": 250,
        "train.py:3": 170,
        "  collecting garbage": 170,
        "train.py:4": 130,
        "  waiting for the GIL, held at train.py:70": 130,
    }
    assert len(lines) == len(truth) and list(figures(lines)) == list(truth)
    assert figures(lines) == pytest.approx(truth, abs=20)
    assert text.index("Inside program") < text.index("\n  1. ")


def test_time_that_is_spread_thinly_still_has_its_functions(tmp_path):
    own = [(20, line(1, ("train.py", "augment", 50 + n))) for n in range(20)]
    library = [(36 - n, line(2, (f"{TORCH}/a.py", f"f{n}", 1))) for n in range(24)]
    text = text_of("report", save(tmp_path, own + library, interval=20_000))
    found = figures(section(text, "Inside program")[1])
    assert found.pop("20 lesser lines of augment (train.py)") == pytest.approx(400, abs=20)
    assert found.pop("train.py:2") == pytest.approx(588, abs=20)
    assert len(found) == 6 and "  f0 (torch)" in found


def test_it_is_left_out_where_program_is_small(tmp_path):
    for interval in 10_000, 0:
        text = text_of("report", save(tmp_path, [(50, line(1))], kernel=10**6, interval=interval))
        assert "Inside program" not in text and "samples" not in text


@pytest.mark.parametrize(
    ("interval", "words", "split"),
    [
        (0, "The trace has no samples", False),
        (20_000_000, r"With \d+ samples in it, program cannot be split", False),
        (4_000_000, r"With only \d+ samples, a share", True),
    ],
)
def test_too_few_samples_are_owned_up_to(tmp_path, interval, words, split):
    trace = save(tmp_path, [(1000, line(1, FETCH))], interval=interval)
    text = text_of("report", trace)
    assert re.search(words, text) and ("Inside program: " in text) == split
    assert re.search(words, text_of("report", trace, "--tree"))


def test_a_gap_is_told_by_line_and_function_though_the_lines_have_moved(tmp_path):
    same = (400, line(1, (f"{TORCH}/a.py", "load", 5)))
    before = save(tmp_path / "before", [same, (100, line(2, *FILL))])
    moved = (400, line(7, (f"{TORCH}/a.py", "load", 5)))
    after = [moved, (100, line(8, *FILL)), (300, line(8, *CONVERT)), (200, line(9), BLOCKED)]
    sides = ["compare", before, save(tmp_path / "after", after)]
    heading, lines = section(text_of(*sides), "Inside subject's +500 µs of program")
    assert re.search(r": torch \+[23]\d\d µs, blocked \+[12]\d\d µs$", heading)
    truth = {
        "train.py:8": 300,
        "  fetch › … › cast (torch)": 300,
        "train.py:9": 200,
        "  blocked": 200,
    }
    assert figures(lines) == pytest.approx(truth, abs=25)

    result = as_json(*sides)
    program, gap = result["program"], result["gap_ns"]["program"]
    for each in program["parts"], program["lines"]:
        assert sum(row["gap_ns"] for row in each) == pytest.approx(gap, abs=5)
    top = program["lines"][0]
    assert (top["file"], top["line"]) == ("train.py", 8)
    assert [(row["function"], row["package"], row["state"]) for row in top["functions"]] == [
        ("cast", "torch", "running"),
        ("fill", "torch", "running"),
    ]
    table = {row["name"]: int(row["gap_ns"]) for row in rows(*sides) if row["kind"] == "line"}
    assert table["train.py:8"] == top["gap_ns"]


def test_several_runs_are_averaged(tmp_path):
    base = save(tmp_path / "base", [(100, line(1))])
    runs = [save(tmp_path / str(time), [(time, line(2, FETCH))]) for time in (400, 600)]
    top = as_json("compare", "--reference", base, "--subject", *runs)["program"]["lines"][0]
    assert (top["line"], top["functions"][0]["subject_ns"]) == (2, pytest.approx(500_000, abs=9))


def test_a_side_without_samples_is_not_taken_for_one_without_time(tmp_path):
    old = save(tmp_path / "old", [(500, line(40, FETCH))], interval=0)
    new = save(tmp_path / "new", [(900, line(40, FETCH))])
    functions = as_json("compare", old, new)["program"]["lines"][0]["functions"]
    (fetch,) = [row for row in functions if row["function"] == "fetch"]
    assert (fetch["reference_ns"], fetch["gap_ns"]) == (None, None)
    assert "torch +" not in text_of("compare", old, new)
    slow = save(tmp_path / "slow", [(2000, line(40, FETCH))], interval=0)
    assert "cannot be split by function: subject has no samples" in text_of("compare", new, slow)


def test_names_stay_text(tmp_path):
    name = "<img src=x>|`\x1b[2J"
    odd = line(1, (f"/lib/python3.12/site-packages/{name}/a.py", name, 1))
    sides = [save(tmp_path / "a", [(100, line(2))]), save(tmp_path / "b", [(900, odd)])]
    shown = name.replace("\x1b", "\\x1b")
    for command in ["report", sides[1]], ["compare", *sides]:
        assert f"  {shown} ({shown})\n" in text_of(*command)
        text = text_of(*command, "--format", "markdown")
        assert markdown_tables(text)
        assert not re.search("[<\x1b]", re.sub(r"(`+)[^`].*?(?<!`)\1(?!`)", "", text))
        script = "return [texts('td.code'), all('img').length]"
        cells, injected = visit(text_of(*command, "--format", "html"), script, tmp_path)
        assert f"  {shown} ({shown})" in cells and not injected


def test_a_league_tells_its_gap_by_line():
    race = ["ref", "empty", "--with", "wasteful"]
    twin = as_json(*race, env=TWINS)["contestants"][1]
    assert sum(row["subject_ns"] for row in twin["program"]["lines"]) == pytest.approx(
        twin["ledger_ns"]["program"], abs=20
    )
    top = twin["program"]["lines"][0]
    assert top["text"] == "gpu.work(300_000)"
    heading, lines = section(text_of(*race, **TWINS), "Inside wasteful's +")
    assert lines[0].split()[:3] == ["native", "wasteful", "gap"]
    assert lines[1].endswith("  gpu.work(300_000)")
