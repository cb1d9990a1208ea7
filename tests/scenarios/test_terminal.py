"""The text form of every result: it fits its width, and has the figures of the other media."""

import html
import re
import resource
import signal
import sys
import unicodedata

import pytest
from documents import markdown_tables
from foreign import Program
from standin import ENVIRONMENT, TWINS, write_script
from support import KPROBE, RECORDINGS, complaint, kprobe
from terminal import Terminal

PARTICLES = RECORDINGS / "particles.kpt"
TRAINING = RECORDINGS / "torch_training.kpt"
RESULTS = {
    "report": ["report", TRAINING],
    "graphs": ["report", RECORDINGS / "format-1.kpt"],
    "job": ["report", RECORDINGS / "gloo"],
    "comparison": ["compare", RECORDINGS / "taichi_matmul.kpt", PARTICLES],
}
CHECK = ["check", PARTICLES, TRAINING, "--max", "launches=1000", "scalar_writes=1"]
FIGURE = re.compile(r"(?<![\w.])\d[\d,.]*(?: µs| ms| s|x|%)(?!\w)")


def text_at(columns, *arguments, env=None, **options):
    return kprobe(*arguments, env={**(env or {}), "COLUMNS": columns}, **options).stdout


def width(text):
    def wide(character):
        return unicodedata.east_asian_width(character) in "WF"

    return max(len(line) + sum(map(wide, line)) for line in text.splitlines())


def figures(text):
    return sorted(FIGURE.findall(text))


@pytest.mark.parametrize("arguments", [*RESULTS.values(), CHECK], ids=[*RESULTS, "check"])
def test_a_result_fits_any_width_and_keeps_its_figures(arguments):
    usual = kprobe(*arguments).stdout
    assert usual == text_at(100, *arguments)
    for columns in 20, 33, 40, 47, 60, 72, 80, 91, 132, 250:
        text = text_at(columns, *arguments)
        assert width(text) <= columns
        assert not re.search(" $", text, re.M)
        if 40 <= columns <= 100:
            assert figures(text) == figures(usual)
        elif columns > 100:
            assert set(figures(text)) >= set(figures(usual))


@pytest.mark.parametrize("columns", [20, 40, 60, 80])
def test_a_league_and_a_sweep_fit(tmp_path, columns):
    others = ["--with", "wasteful,jax,native:step=sync"]
    league = text_at(columns, "ref", "empty", *others, env=TWINS)
    assert width(league) <= columns and "Kernels per step" in league

    body = """
        import sys
        assert sys.argv[1] != "30", "不运" * 60
        init()
        handle = kernel("add", int(sys.argv[1]))
        for _ in range(10):
            launch(handle)
            sync()
    """
    options = ["--sizes", "10,30", "--cpu", "echo 0.{}"]
    program = ["--", sys.executable, write_script(tmp_path, body), "{}"]
    sweep = text_at(columns, "sweep", *options, *program, env=ENVIRONMENT, status=1, cwd=tmp_path)
    assert width(sweep) <= columns
    assert "100 ms" in sweep and "不运不运" in sweep


def test_wide_characters_and_long_names_fit(tmp_path):
    program = Program()
    for _ in range(8):
        for name in "矩阵乘法" * 30, "x" * 500, "\x1b[2J\t" * 9:
            program.work(15)
            program.launch(name)
        program.read()
    trace = program.save(tmp_path / ("追踪" * 20 + ".json"))
    for columns in range(20, 130, 7):
        for arguments in ["report", trace], ["compare", trace, PARTICLES]:
            text = text_at(columns, *arguments)
            assert width(text) <= columns
            assert "矩" in text and all(line.isprintable() for line in text.split("\n"))


def test_a_cut_line_keeps_its_number():
    text = kprobe("report", RECORDINGS / "cases/taichi_write_beside_large_kernel.kpt").stdout
    assert re.search(r" ms  taichi_write_\w*…:22$", text, re.M)


def test_a_wide_terminal_shows_whole_names_and_more_columns():
    heading, first = text_at(160, "report", PARTICLES).split("\n\n")[-1].splitlines()[:2]
    assert heading.split()[-3:] == ["registers", "line", "kernel"]
    assert first.split()[-2:] == ["particles.py:26", "snode_reader_2_kernel_0_serial"]


def test_the_width_is_that_of_columns_or_else_of_the_terminal(tmp_path):
    def shown(*options, **env):
        command = ["sh", "-c", 'stty cols 64 && exec "$@"', "sh", KPROBE, "report", PARTICLES]
        return Terminal(*command, *options, NO_COLOR="1", **env).read().split("\r\033[K")[-1]

    assert shown() == shown(COLUMNS="wide") == text_at(64, "report", PARTICLES)
    assert shown(COLUMNS="80") == text_at(80, "report", PARTICLES)
    shown("-o", tmp_path / "saved")
    assert (tmp_path / "saved").read_text() == kprobe("report", PARTICLES).stdout


def test_colour_marks_what_kprobe_says_and_takes_no_room():
    report = Terminal(KPROBE, "report", PARTICLES, COLUMNS="60").read().split("\r\033[K")[-1]
    assert re.search("1. \033\\[1;32m[0-9.]+x\033\\[0m", report) and "\033[36m█" in report
    assert re.sub(r"\033\[[0-9;]*m", "", report) == text_at(60, "report", PARTICLES)
    check = Terminal(KPROBE, "check", PARTICLES, "--max", "launches=1", "syncs=99").read()
    assert "\033[1;31mOVER\033[0m" in check and "\033[32mok\033[0m" in check


@pytest.mark.parametrize("arguments", RESULTS.values(), ids=RESULTS)
def test_each_medium_has_the_figures_of_the_text(arguments):
    text = set(figures(text_at(400, *arguments)))
    markdown = kprobe(*arguments, "--format", "markdown").stdout
    page = kprobe(*arguments, "--format", "html").stdout
    page = html.unescape(re.sub(r"<(script|style)\b.*?</\1>|<[^>]*>", "|", page, flags=re.S))
    assert len(text) > 20
    assert text <= set(figures(markdown)) <= set(figures(page))


def test_a_row_reads_the_same_in_text_and_markdown():
    rows = markdown_tables(kprobe("report", PARTICLES, "--format", "markdown").stdout)[-1]
    lines = text_at(400, "report", PARTICLES).split("\n\n")[-1].splitlines()
    assert [re.split("  +", line.strip()) for line in lines] == [
        [cell.strip("`\\") for cell in [*others, name]] for name, *others in [rows[0], *rows[2:]]
    ]


def test_a_report_that_finds_no_room_says_so_and_leaves_no_half():
    def cramp():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    assert "no room" in complaint("report", RECORDINGS / "gloo", preexec_fn=cramp)
