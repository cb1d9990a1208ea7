"""The HTML, markdown and CSV forms of report, compare, ref and sweep."""

import json
import re
import statistics
import sys

import pytest
from documents import charts, markdown_tables, rows, visit
from foreign import Program
from standin import ENVIRONMENT, TWINS, write_script
from support import RECORDINGS, as_json, kprobe, report

PARTICLES = RECORDINGS / "particles.kpt"
HOSTILE = [
    "</script><img src=x onerror=errors.push(1)>",
    "<!--<script>",
    '=1+"a,b"',
    "@SUM",
    "a|b`c``\\|d",
    '"><b>bold',
    "\x1b[2Jtwo\nlines",
]
SHOWN = [*HOSTILE[:-1], "\\x1b[2Jtwo\\x0alines"]


def page_of(*arguments, **options):
    return kprobe(*arguments, "--format", "html", **options).stdout


def write_profile(path, names, rank=None, repeats=1, streams=1):
    """A PyTorch profiler trace that launches a kernel of each name, then waits."""
    program = Program()
    for _ in range(repeats):
        for number, name in enumerate(names):
            program.work(15)
            program.launch(name, stream=number % streams)
        program.call("cudaDeviceSynchronize", max(program.done.values()) + 2)
    job = {} if rank is None else {"distributedInfo": {"rank": rank}}
    path.write_text(json.dumps(program.document() | job))
    return path


def test_the_page_works_in_a_browser(tmp_path):
    script = """
        const timeline = all(".timeline canvas")[0], box = timeline.getBoundingClientRect();
        const picture = () => timeline.toDataURL(), press = text =>
            all("button").find(button => button.textContent === text).click();
        const views = [picture()];
        for (const button of ["+", "Fit", "Dark"]) { press(button); views.push(picture()); }
        timeline.dispatchEvent(
            new PointerEvent("pointermove", {clientX: box.x + 130, clientY: box.y + 40}));
        const column = () => texts("[data-name=kernels] td:nth-child(7)"), orders = [];
        for (const _ of "12") {
            all("[data-name=kernels] th")[6].click();
            orders.push(column());
        }
        return {
            opening: texts("main > p").slice(0, 2), inked: all("canvas").map(inked), orders,
            views: views.map(view => views.indexOf(view)), tip: texts(".tip"),
            background: getComputedStyle(document.body).backgroundColor,
            fetched: performance.getEntriesByType("resource").length,
            overflows: document.documentElement.scrollWidth > innerWidth,
        };
    """
    seen = visit(page_of("report", PARTICLES), script, tmp_path)
    assert seen["opening"][0].startswith("host-bound")
    assert "particles.py:26 reads 4 scalars" in seen["opening"][1]
    assert seen["inked"] == [True] * 8
    assert seen["views"] == [0, 1, 0, 3]
    assert seen["tip"][0].startswith("program\n")
    assert seen["orders"][0][:2] == ["190 µs", "4.58 µs"]
    assert seen["orders"][1] == seen["orders"][0][::-1]
    assert seen["background"] == "rgb(19, 22, 28)"
    assert (seen["fetched"], seen["overflows"]) == (0, False)


def test_every_recording_draws(tmp_path):
    cases = [RECORDINGS / "cases" / f"cuda_{name}.kpt" for name in ("full_queue", "two_streams")]
    traces = [*cases, *sorted(RECORDINGS.glob("*_access.kpt")), RECORDINGS / "format-1.kpt"]
    script = "return [all('.timeline canvas').map(inked), document.documentElement.className]"
    dark = "--blink-settings=preferredColorScheme=0"
    assert visit(page_of("report", *traces), script, tmp_path, dark) == [
        [True] * len(traces),
        "dark",
    ]


def test_the_charts_agree_with_the_report():
    page, process = page_of("report", PARTICLES), report(PARTICLES)
    (timeline,), (steps,) = charts(page, "timeline"), charts(page, "steps")
    kinds = {lane["id"]: lane["kind"] for lane in timeline["lanes"]}
    assert list(kinds.values()) == ["path", "thread", "stream"]
    blocks = {kind: [b for b in timeline["blocks"] if b[0] == id] for id, kind in kinds.items()}
    assert sum(block[2] for block in blocks["path"]) == timeline["length"]
    names = [timeline["labels"][block[7] - 1] for block in blocks["stream"]]
    assert sum(name.startswith("snode_reader") for name in names) == 4
    assert {block[6] for block in blocks["stream"]} <= {block[6] for block in blocks["thread"]}

    table = rows("report", PARTICLES, "--table", "steps")
    timed = [int(row["step_ns"]) for row in table if int(row["in_window"])]
    assert timeline["length"] == pytest.approx(statistics.median(timed), rel=0.001)
    assert sum(point[1] for point in steps["points"]) == len(table)
    assert max(point[4] for point in steps["points"]) == max(int(row["step_ns"]) for row in table)
    assert sum(int(row["in_window"]) for row in table) == process["window_steps"]
    counts = {chart["name"]: sum(chart["counts"]) for chart in charts(page, "histogram")}
    assert counts["call"] == counts["kernel"] == 6 * process["window_steps"]


def test_names_stay_text(tmp_path):
    trace = write_profile(tmp_path / "=<i>.json", HOSTILE, repeats=6)
    script = "return [texts('[data-name=kernels] td:first-child'), all('img, td b, h1 i').length]"
    page = page_of("report", trace)
    names, injected = visit(page, script, tmp_path)
    assert (sorted(names), injected) == (sorted(SHOWN), 0)
    assert set(SHOWN) <= set(charts(page, "timeline")[0]["labels"])

    table = rows("report", trace.name, cwd=tmp_path)
    assert {row["name"] for row in table} == {re.sub("^(?=[=@])", "'", name) for name in SHOWN}
    assert table[0]["trace"] == "'=<i>.json"

    text = kprobe("report", trace, "--format", "markdown").stdout
    assert len(markdown_tables(text)[-1]) == 2 + len(HOSTILE)
    assert not re.search("[<>@\x1b]", re.sub(r"(`+)[^`].*?(?<!`)\1(?!`)|^> ", "", text, flags=re.M))


@pytest.mark.parametrize("processes", [1, 24])
def test_the_page_stays_under_2_mb(tmp_path, processes):
    names = [f"{number}" + "<" * 400 for number in range(9000 // processes)]
    for rank in range(processes):
        write_profile(tmp_path / f"{rank}.json", names, rank, streams=100)
    page = page_of("report", tmp_path, "--whole")
    assert 300_000 < len(page.encode()) < 2_000_000
    timeline = charts(page, "timeline")[0]
    streams = {lane["id"] for lane in timeline["lanes"] if lane["kind"] == "stream"}
    assert sum(block[5] for block in timeline["blocks"] if block[0] in streams) == len(names)
    assert len(kprobe("report", tmp_path, "--format", "markdown").stdout) < 65_000
    assert len(rows("report", tmp_path)) == processes * len(names)


def test_a_job_opens_with_its_summary(tmp_path):
    for rank in range(3):
        write_profile(tmp_path / f"{rank}.json", ["a", "b", "c", "d"][: 2 + rank // 2 * 2], rank, 8)
    summary = as_json("report", tmp_path)["job"]["straggler"]
    page = page_of("report", tmp_path)
    assert summary["summary"] in page.split("<details>")[0]
    assert page.count("<details>") == 3
    text = kprobe("report", tmp_path, "--format", "markdown").stdout
    assert "**straggler**: rank 2" in text.split("<details>")[0]
    assert [row["rank"] for row in rows("report", tmp_path, "--table", "processes")] == list("012")


def test_markdown_has_the_answer_the_versions_and_the_hardware():
    text, process = kprobe("report", PARTICLES, "--format", "markdown").stdout, report(PARTICLES)
    assert text.index("**host-bound**") < text.index("particles.py:26 reads") < text.index("| ")
    assert "`@ti.kernel`" in text
    for version in process["versions"].values():
        assert version in text.split("Versions and hardware")[1]
    assert "NVIDIA H200, 132 multiprocessors" in text
    assert [table[0][0] for table in markdown_tables(text)] == [
        "account",
        "line or function",
        "line",
        "kernel",
    ]


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        ("kernels", ["name", "count", "total_ns", "median_ns", "registers"]),
        ("sites", ["file", "line", "launches", "scalar_reads", "call_ns", "between_calls_ns"]),
        ("findings", ["rule", "count", "speedup", "advice"]),
        ("calls", ["name"]),
    ],
)
def test_csv_has_the_values_of_json(table, keys):
    expected = [
        ["" if row[k] is None else str(row[k]) for k in keys] for row in report(PARTICLES)[table]
    ]
    assert [
        [row[key] for key in keys] for row in rows("report", PARTICLES, "--table", table)
    ] == expected


def test_csv_of_the_ledger_and_of_nothing():
    ledger = {
        row["account"]: int(row["window_ns"])
        for row in rows("report", PARTICLES, "--table", "ledger")
    }
    assert ledger == {name: ns for name, ns in report(PARTICLES)["ledger_ns"].items() if ns}
    assert rows("report", PARTICLES, "--whole", "--table", "steps") == []
    assert "csv" in kprobe("report", PARTICLES, "--table", "sites", status=2).stderr


def test_a_cut_trace_is_marked_in_each(tmp_path):
    cut = tmp_path / "cut.kpt"
    cut.write_bytes(PARTICLES.read_bytes()[: PARTICLES.stat().st_size // 2])
    assert "incomplete" in kprobe("report", cut, "--format", "csv").stderr
    assert re.search("Warning.*incomplete", kprobe("report", cut, "--format", "markdown").stdout)
    assert re.search("Warning.*incomplete", page_of("report", cut))


def test_comparison(tmp_path):
    sides = ["compare", RECORDINGS / "cases/cuda_two_streams.kpt", PARTICLES]
    result = as_json(*sides)
    gaps = {name: ns for name, ns in result["gap_ns"].items() if ns}
    table = rows(*sides)
    assert {row["kind"] for row in table} >= {"account", "step", "kernel", "call"}
    assert {row["name"]: int(row["gap_ns"]) for row in table if row["kind"] == "account"} == gaps
    text = kprobe(*sides, "--format", "markdown").stdout
    assert f"**{result['verdict']}**" in text
    assert f"Subject: Python {report(PARTICLES)['versions']['python']}, driver for CUDA" in text

    script = """return all(".bars div").map(bar => [
        bar.previousSibling.textContent, bar.firstChild.offsetLeft,
        bar.lastChild.offsetLeft + bar.lastChild.offsetWidth])"""
    (first, _, reached), *steps, (last, _, end) = visit(page_of(*sides), script, tmp_path)
    assert (first, last, {step[0] for step in steps}) == ("reference", "subject", set(gaps))
    for name, left, right in steps:
        assert (left if gaps[name] > 0 else right) == pytest.approx(reached, abs=4)
        reached = right if gaps[name] > 0 else left
    assert reached == pytest.approx(end, abs=4)


def test_league():
    race = ["ref", "empty", "--with", "wasteful,jax"]
    native, twin = rows(*race, env=TWINS)
    assert (native["name"], twin["name"], twin["cause"]) == ("native", "wasteful", "host")
    accounts = list(twin.values())[list(twin).index("program_ns") :]
    assert sum(map(int, accounts)) == int(twin["step_ns"])
    page = page_of(*race, env=TWINS)
    assert re.findall(r"<b>(\w+)</b><div><i class=", page) == ["native", "wasteful"]
    assert "Skipped jax" in page


def test_sweep(tmp_path):
    body = """
        import sys
        assert sys.argv[1] != "30", "<unlucky>"
        init()
        handle = kernel("add", int(sys.argv[1]))
        for _ in range(10):
            launch(handle)
            sync()
    """
    program = ["--", sys.executable, write_script(tmp_path, body), "{}"]

    def sweep(format_name):
        options = ["--sizes", "10,20,30", "--format", format_name]
        return kprobe("sweep", *options, *program, env=ENVIRONMENT, status=1, cwd=tmp_path).stdout

    outcomes = [line.split(",")[1:3] for line in sweep("csv").splitlines()[1:]]
    assert outcomes == [["10", "ran"], ["20", "ran"], ["30", "failed"]]
    (table,) = markdown_tables(sweep("markdown"))
    assert [row[0] for row in table[2:]] == ["10", "20", "30"]
    page = sweep("html")
    assert page.count("<svg") == 1 and "&#60;unlucky&#62;" in page
