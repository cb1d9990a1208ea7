"""The call tree, the source lines and the exported stacks of a step whose costs are known."""

import json
import os
import re
import sys

import pytest
from documents import charts, markdown_tables, rows, visit
from explained import PRELUDE, calibrate, explain
from foreign import Program
from standin import record
from support import RECORDINGS, complaint, kprobe, line_of, report

# Each kernel is waited for, so all of it is on the critical path.
STEP = """
large, small, tiny = kernel("large", 600_000), kernel("small", 100_000), kernel("tiny", 1)
def solve():
    run(large); sync()
    for _ in range(3):
        run(small); sync()
def inner():
    solve()  # beneath
def outer():
    inner()  # in a chain
for _ in range(20):
    outer()  # the step
    call("cuMemcpyDtoH_v2", host, data, 8)
"""
NAMES = ["</script><img src=x onerror=errors.push(1)>", "a;b 7", "#|`c`", "\x1b[2Jtwo\nlines"]
SHOWN = [*NAMES[:-1], "\\x1b[2Jtwo\\x0alines"]


@pytest.fixture
def step(tmp_path):
    explain(tmp_path, STEP)
    return tmp_path


def text_of(*arguments, columns=200, **options):
    return kprobe("report", *arguments, env={"COLUMNS": columns}, **options).stdout


def exported(format_name, *arguments):
    return kprobe("export", *arguments, "--format", format_name, "-o", "-").stdout


def folded(*arguments):
    """As flamegraph.pl and speedscope read it."""
    lines = exported("folded", *arguments).split("\n")
    assert lines.pop() == "" and not any(
        re.search(r"^\s*#|\s[\d.]+\s+\d+$", line) for line in lines
    )
    pairs = [re.fullmatch(r"(.*) (\d+)", line).groups() for line in lines]
    return [(stack.split(";"), int(ns)) for stack, ns in pairs]


def speedscope(*arguments):
    """Each profile's stacks. It checks what the schema that the file names asks for."""
    file = json.loads(exported("speedscope", *arguments))
    assert file["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    frames, kinds = file["shared"]["frames"], {"name": str, "file": str, "line": int}
    for frame in frames:
        assert "name" in frame and all(type(frame[key]) is kinds[key] for key in frame)
    for profile in file["profiles"]:
        assert (profile["type"], profile["unit"]) == ("sampled", "nanoseconds")
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
        assert len(profile["samples"]) == len(profile["weights"])
    return [
        [
            ([profile["name"], *(frames[index]["name"] for index in stack)], ns)
            for stack, ns in zip(profile["samples"], profile["weights"])
        ]
        for profile in file["profiles"]
    ]


def named_trace(path, names, depth=1, repeats=8):
    """A PyTorch trace in which each name is a function, and the kernel that it launches."""
    program = Program()

    def descend(name, levels):
        if levels:
            frame = f"/home/me/{name}.py({levels}): {name}"
            program.scope("python_function", frame, lambda: descend(name, levels - 1))
        else:
            program.launch(name, 50)
            program.sync()

    for _ in range(repeats):
        for name in names:
            descend(name, depth)
    return program.save(path)


def test_each_node_has_its_time_launches_and_reads(step):
    process = report(step, "--tree")
    tree, steps = process["tree"], process["window_steps"]

    def figures(text):
        (node,) = [
            node
            for node in tree
            if node["line"] == line_of(step / "script.py", text) and not node["package"]
        ]
        return [node[key] / steps for key in ("ns", "launches", "scalar_reads")]

    # A launch, the latency and a sync add 7 µs to each kernel.
    assert figures("run(large)") == [607_000, 1, 0]
    assert figures("run(small)") == [321_000, 3, 0]
    assert figures("# the step") == figures("# beneath") == [928_000, 4, 0]
    assert figures("cuMemcpyDtoH")[1:] == [0, 1]
    for index, node in enumerate(tree):
        beneath = sum(other["ns"] for other in tree if other["parent"] == index)
        assert node["ns"] == beneath + sum(node["self_ns"].values())
    table = rows("report", step, "--tree")
    assert [row["name"] for row in table] == [node["name"] for node in tree]
    assert int(table[0]["step_ns"]) == process["window_ns"] / steps


@pytest.mark.parametrize("trace", ["particles.kpt", "torch_training.kpt", "static_runtime.kpt"])
def test_every_view_adds_up_to_the_ledger(trace):
    process = report(RECORDINGS / trace, "--tree", "--source")
    ledger = process["ledger_ns"]
    untraced = process["window_ns"] - ledger["probe"]
    assert process["tree"][0]["ns"] == untraced
    assert sum(node["self_ns"].get("kernel", 0) for node in process["tree"]) == ledger["kernel"]
    stacks = folded(RECORDINGS / trace)
    assert sum(ns for _, ns in stacks) == untraced
    assert speedscope(RECORDINGS / trace) == [stacks]
    assert 0 < sum(line["ns"] for file in process["source"] for line in file["lines"]) <= untraced


def test_chains_are_joined_and_small_nodes_folded(tmp_path):
    many = "".join(f"    work(5000); call('cuCtxSynchronize')  # {n}\n" for n in range(30))
    explain(tmp_path, STEP + many)
    script = tmp_path / "script.py"
    lines = text_of(tmp_path, "--tree").split("  function\n")[1].split("\n\n")[0].splitlines()
    first, last = line_of(script, "# the step"), line_of(script, "# beneath")
    assert re.match(
        rf" +928 µs +\d+% +4 +script.py:{first} › … › script.py:{last} in inner$", lines[1]
    )
    assert re.match(r" +607 µs .* script.py:\d+ in solve$", lines[2])
    assert lines[2].index("script.py") == lines[1].index("script.py") + 2
    assert re.match(r" +180 µs .* 30 more$", lines[-1])
    assert len(lines) < 14


def test_the_source_has_each_lines_cost(step):
    script = step / "script.py"
    code = script.read_text().splitlines()
    table = rows("report", step, "--source", "script.py")
    assert [(int(row["line"]), row["text"]) for row in table] == list(enumerate(code, 1))
    costs = {row["text"].strip(): (row["step_ns"], row["called_ns"]) for row in table}
    assert costs["run(large); sync()"] == ("607000", "0")
    assert costs["outer()  # the step"] == ("0", "928000")
    text = text_of(step, "--source")
    assert re.search(r"321 µs +34% +3 +kernel +\d+ {10}run\(small\); sync\(\)\n", text)
    for spelling in [step, "--source", script], ["--source", step], [f"--source={script}", step]:
        assert text_of(*spelling) == text
    assert text_of("--source", "./script.py", ".", cwd=step) == text
    assert "ript.py;" in complaint("report", step, "--source", "ript.py")
    assert "one table" in complaint("report", step, "--source", "--tree", "--format", "csv")


def test_a_line_that_calls_itself_counts_once(tmp_path):
    body = """
        handle = kernel("deep", 93_000)
        def descend(depth):
            if depth:
                descend(depth - 1)
            run(handle); sync()
        for _ in range(20):
            descend(2)
    """
    explain(tmp_path, body)
    costs = {row["text"].strip(): row for row in rows("report", tmp_path, "--source")}
    assert costs["run(handle); sync()"]["step_ns"] == costs["descend(2)"]["called_ns"] == "300000"
    assert costs["descend(depth - 1)"]["called_ns"] == "200000"


def test_a_long_file_is_whole_only_if_it_is_named(tmp_path):
    explain(tmp_path, "# far\n" * 300 + STEP + "# far\n" * 300)
    assert text_of(tmp_path, "--source").count("# far") <= 6
    assert text_of(tmp_path, "--source", "script.py").count("# far") == 600


def test_a_changed_or_missing_file_keeps_its_costs_and_loses_its_text(step):
    script = step / "script.py"
    then = script.stat().st_mtime_ns
    script.write_text(script.read_text().replace("run(large)", "run(other)"))
    os.utime(script, ns=(then, then + 1))
    for problem in "has changed since the run", "is missing":
        text = text_of(step, "--source", "script.py")
        assert f"script.py {problem}" in text and "607 µs" in text and "run(" not in text
        assert report(step, "--source")["source"][0]["problem"] == problem
        script.unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("heading", "encoding", "ending", "word"),
    [
        ("# plain", "utf-8-sig", "\r\n", "矩阵"),
        ("# -*- coding: latin-1 -*-", "latin-1", "\r", "größe"),
        ("# vim: set fileencoding=euc_jp", "euc_jp", "\n", "行列"),
        ("# coding=cp1251", "cp1251", "\n", "матрица"),
    ],
)
def test_a_file_reads_as_in_an_editor(tmp_path, heading, encoding, ending, word):
    loop = f"for _ in range(20):\n\trun(handle); sync()  # {word}\t<b>\x1b[2J\n"
    text = f"{heading}\nfrom gpu import *{PRELUDE}handle = kernel('only', 9000)\n{loop}"
    (tmp_path / "odd.py").write_bytes(text.replace("\n", ending).encode(encoding))
    record([sys.executable, "odd.py"], tmp_path, XDG_CACHE_HOME=calibrate(tmp_path))
    first, *_, last = text_of(tmp_path, "--source").split("  source\n")[1].splitlines()
    assert first.endswith(f" 1  {heading}")
    code = last[first.index("#") :]
    assert re.fullmatch(rf" {{8}}run\(handle\); sync\(\)  # {word} +<b>\\x1b\[2J", code)
    wide = len(word) if word in ("矩阵", "行列") else 0
    assert (code.index("<b>") + wide) % 8 == 0


def test_secrets_in_the_source_are_masked_and_code_is_not(tmp_path):
    token = "hf_" + "aB3dE" * 7
    kept = [
        "token = next(iter('ab'))",
        "key = dict(sort_key='loss', pad_token='<pad>')",
        "x = 'it\\'s'",
    ]
    masked = [
        "PASSWORD = '%s'",
        'api_key: str = f"%s"',
        "key['HF_TOKEN'] = '%s'",
        "x = {'secret': '%s', 'n': 1}",
        "x = key.get('API_KEY', '%s')",
        "x = 'https://me:%s@example.com/'",
    ]
    lines = [*kept, *(each % "hunter2" for each in masked), f"x = '{token}'  # or {token}"]
    explain(tmp_path, STEP + "".join(f"    {each}; work(1000); sync()\n" for each in lines))
    for flags in ["--source"], ["--format", "html"], ["--source", "--format", "json"]:
        assert not re.search("hunter2|aB3dE", text_of(tmp_path, *flags))
    text = text_of(tmp_path, "--source")
    assert all(each in text for each in [*kept, *(each % "***" for each in masked)])


def test_a_findings_line_is_on_the_page_however_long_its_file(tmp_path):
    small = "".join(f"    work({n % 3}); sync()  # {'<' * 200}\n" for n in range(900))
    read = '    work(3_000_000); call("cuMemcpyDtoH_v2", host, data, 8)  # blamed\n'
    explain(tmp_path, "for _ in range(8):\n    run(kernel('only'))\n" + small + read)
    script = "return [texts('tr[data-place] .code').at(-1), texts('.evidence button').slice(0, 2)]"
    last, buttons = visit(text_of(tmp_path, "--format", "html"), script, tmp_path)
    assert last.endswith("# blamed") and buttons == ["Source", "Flame graph"]


def test_a_page_quotes_unasked_only_around_the_lines_that_cost(tmp_path):
    explain(tmp_path, "# private\n" + "\n" * 9 + STEP)
    assert "# the step" in text_of(tmp_path, "--format", "html")
    assert "# private" not in text_of(tmp_path, "--format", "html")
    assert "# private" in text_of(tmp_path, "--format", "html", "--source")


@pytest.mark.parametrize("view", ["--tree", "--source"])
def test_a_view_fits_any_width(step, view):
    for trace in step, RECORDINGS / "transformers_generate.kpt":
        for columns in 20, 40, 61, 80, 132:
            lines = text_of(trace, view, columns=columns).splitlines()
            assert max(map(len, lines)) <= columns and not any(line[-1:] == " " for line in lines)


def test_the_exports_end_each_stack_with_what_the_time_went_on(step):
    steps, line = report(step)["window_steps"], line_of(step / "script.py", "run(large)")
    stack, ns = max(folded(step), key=lambda pair: pair[1])
    assert (stack[-1], ns) == ("[kernel: large]", 600_000 * steps)
    assert stack[0].endswith("script.py") and f"script.py:{line} in solve" in stack
    ranks = speedscope(RECORDINGS / "gloo")
    assert [stacks[0][0][0][-8:] for stacks in ranks] == [f"(rank {n})" for n in range(4)]
    assert [pair for stacks in ranks for pair in stacks] == folded(RECORDINGS / "gloo")


def test_names_stay_text(tmp_path):
    trace = named_trace(tmp_path / "#a;b.json", NAMES)
    leaves = {stack[-1] for stack, _ in folded(trace) if stack[-1].startswith("[kernel")}
    assert leaves == {"[kernel: " + name.replace(";", "\\x3b") + "]" for name in SHOWN}
    assert folded(trace)[0][0][0] == "\\x23a\\x3bb.json"
    assert {f"[kernel: {name}]" for name in NAMES} <= {s[-1] for s, _ in speedscope(trace)[0]}

    text = text_of(trace, "--tree", "--source")
    assert all(line.isprintable() for line in text.split("\n")) and SHOWN[-1] in text
    text = text_of(trace, "--tree", "--source", "--format", "markdown")
    assert len(markdown_tables(text)) == 1 + len(NAMES)
    assert not re.search("[<>\x1b]", re.sub(r"(`+)[^`].*?(?<!`)\1(?!`)|^> ", "", text, flags=re.M))
    page = text_of(trace, "--tree", "--source", "--format", "html")
    script = "return [texts('.frames .kernel'), all('img').length]"
    names, injected = visit(page, script, tmp_path)
    assert (set(names), injected) == ({f"kernel: {name}" for name in SHOWN}, 0)


def test_a_finding_leads_to_its_line_and_to_the_flame_graph(tmp_path):
    body = """
        import frameworks
        handle = kernel("work", 5000)
        def check():
            frameworks.taichi_field_read()  # <i>blamed</i>
        for _ in range(30):
            run(handle)
            check()
    """
    explain(tmp_path, body)
    line = line_of(tmp_path / "script.py", "blamed")
    code = "frameworks.taichi_field_read()  # <i>blamed</i>"
    assert re.search(
        rf"\n +{line} │ {re.escape(code)}\n +via taichi_field_read ›", text_of(tmp_path)
    )
    assert f"   - line {line}: `{code}`\n" in text_of(tmp_path, "--format", "markdown")
    script = """
        const [source, flame] = all(".evidence[data-place] button"), seen = [];
        const here = () => document.activeElement;
        const press = key => {
            here().dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
            seen.push(here().closest("tr")?.lastElementChild.firstChild.data ?? here().textContent);
        };
        const full = () => here().offsetWidth === here().parentNode.offsetWidth;
        source.click();
        const row = here().closest("tr.chosen"), top = row.getBoundingClientRect().top;
        flame.click();
        const found = [here().textContent, here().className, full()];
        for (const key of ["ArrowDown", "ArrowUp", "ArrowUp", "Escape", "ArrowDown", "ArrowRight",
                           "Enter"]) press(key);
        const zoomed = full();
        press("s");
        here().click();
        seen.push(here().textContent);
        return {row: row.lastElementChild.firstChild.data, inView: top > 0 && top < innerHeight,
                found, seen, zoomed, stops: all(".frames [tabindex='0']").length};
    """
    seen = visit(text_of(tmp_path, "--format", "html"), script, tmp_path)
    blamed, caller = f"script.py:{line} in check", f"script.py:{line + 3}"
    assert (seen["row"].strip(), seen["inView"]) == (code, True)
    assert seen["found"] == [blamed, "own marked", True]
    assert seen["seen"][0].startswith("taichi_field_read")
    launcher = f"script.py:{line + 2}"
    assert seen["seen"][1:] == [
        blamed,
        caller,
        "a step",
        caller,
        *[launcher] * 2,
        "    run(handle)",
        launcher,
    ]
    assert (seen["zoomed"], seen["stops"]) == (True, 1)


def test_the_page_stays_under_2_mb_with_any_stacks(tmp_path):
    names = [f"{number}" + "<" * 300 for number in range(1500)]
    page = text_of(named_trace(tmp_path / "deep.json", names, 12, 1), "--whole", "--format", "html")
    assert len(page.encode()) < 2_000_000
    (flame,) = charts(page, "flame")
    times = [node[2] for node in flame["nodes"]]
    assert len(times) > 50 and times == sorted(times, reverse=True)
    assert all(node[0] < index for index, node in enumerate(flame["nodes"]))
