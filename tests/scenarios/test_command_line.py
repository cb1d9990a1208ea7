"""Help, the manual page, completion, suggestions, colour and progress."""

import os
import re
import shlex
import subprocess
import time

import pytest
from support import KPROBE, LIBRARY, RECORDINGS, ROOT, complaint, kprobe, run
from terminal import Terminal

PARTICLES = RECORDINGS / "particles.kpt"


def commands():
    return re.findall(r"^  ([a-z]+)  ", kprobe("--help").stdout, re.M)


def options_of(command):
    return set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)", kprobe("help", command).stdout, re.M))


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("repotr x", "did you mean report?"),
        ("calib", "did you mean calibrate?"),
        ("help docter", "did you mean doctor?"),
        ("-version", "did you mean --version?"),
        ("python sim.py", "kprobe run --"),
        ("a.kpt", "kprobe report"),
        ("frobnicate", "see kprobe --help"),
        ("report x --fromat=json", "--fromat; did you mean --format?"),
        ("report x --whole=1", "--whole takes no value"),
        ("report x -z", "unknown option -z"),
        ("completion fish", "bash or zsh"),
    ],
)
def test_slips_get_a_hint(typed, hint):
    assert hint in kprobe(*typed.split(), status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ("repotr", "repotr"),
        ("report", "trace"),
        ("report x --format yaml", "yaml"),
        ("report x --format", "--format"),
        ("report x --colour", "--colour"),
        ("run", "program"),
        ("run --mode fast -- true", "fast"),
        ("env extra", "arguments"),
    ],
)
def test_bad_usage(arguments, culprit):
    assert culprit in complaint(*arguments.split())


def test_every_command_has_help_with_an_example():
    assert len(commands()) == 13
    for command in commands():
        text = kprobe(command, "--help").stdout
        assert text.startswith(f"usage: kprobe {command}")
        assert max(map(len, text.splitlines())) <= 100
        examples = text.split("\nExample")[1]
        assert f"kprobe {command}" in examples
        assert set(re.findall(r"--[a-z-]+", re.sub(" -- .*", "", examples))) <= options_of(command)


def test_the_manuals_cover_every_option_and_variable():
    page = (ROOT / "docs/commands.md").read_text()
    sections = dict(re.findall(r"^## kprobe (\w+)\n(.*?)(?=^## )", page, re.M | re.S))
    assert list(sections) == commands()
    for command, text in sections.items():
        assert set(re.findall(r"(?<!-)--[a-z][a-z-]*", text)) == options_of(command), command

    programs = KPROBE.read_bytes() + LIBRARY.read_bytes()
    used = {name.decode() for name in re.findall(rb"(KPROBE_[A-Z_]+)\0", programs)}
    for manual in page, kprobe("manual").stdout:
        assert set(re.findall(r"KPROBE_[A-Z_]+", manual)) == used - {
            "KPROBE_MANIFEST",
            "KPROBE_TWIN",
        }


def test_manual_page_renders_without_warnings():
    source = kprobe("manual").stdout
    done = run(["groff", "-man", "-Tascii", "-P-cbou", "-ww"], input=source)
    assert done.stderr == ""
    for command in commands():
        assert f"   {command}: " in done.stdout
        assert all(option in done.stdout for option in options_of(command))


def complete_in_bash(line, directory):
    words = re.split(r" |(=)", line)
    script = f"""
        source <({KPROBE} completion bash)
        COMP_WORDS=({shlex.join(word for word in words if word is not None)})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _kprobe
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return set(run(["bash", "-c", script], cwd=directory).stdout.splitlines()) - {""}


def test_bash_completion(tmp_path):
    for name in ["my run.kpt", "notes.txt"]:
        (tmp_path / name).touch()
    (tmp_path / "traces").mkdir()
    assert complete_in_bash("kprobe rep", tmp_path) == {"report"}
    assert complete_in_bash("kprobe report ", tmp_path) == {"my run.kpt", "traces"}
    assert complete_in_bash("kprobe report --format j", tmp_path) == {"json"}
    assert complete_in_bash("kprobe report --format=j", tmp_path) == {"json"}
    assert complete_in_bash("kprobe report x -o n", tmp_path) == {"notes.txt"}
    assert "mkfifo" in complete_in_bash("kprobe run -- mkfi", tmp_path)
    assert complete_in_bash("kprobe run -- python n", tmp_path) == {"notes.txt"}
    for command in commands():
        offered = complete_in_bash(f"kprobe {command} --", tmp_path)
        assert offered == options_of(command) | {"--help"}


def test_zsh_completion(tmp_path):
    (tmp_path / "unique.kpt").touch()
    (tmp_path / "unique.txt").touch()
    (tmp_path / ".zshrc").write_text(
        f"cd {tmp_path}; autoload -U compinit; compinit -u -D; source <({KPROBE} completion zsh)\n"
        'kprobe() { echo "got $*." }; echo ready'
    )
    shell = Terminal("zsh", "-d", "-i", ZDOTDIR=str(tmp_path))
    shell.read(b"ready")
    os.write(shell.descriptor, b"kprobe rep\tuniq\t--form\tjs\t--who\t\n")
    os.write(shell.descriptor, b"kprobe run --mode fu\t-- mkfi\t\nexit\n")
    shown = shell.read()
    assert "got report unique.kpt --format=json --whole." in shown
    assert "got run --mode full -- mkfifo." in shown


def test_colour_only_on_a_terminal():
    def shown(**env):
        return Terminal(KPROBE, "report", PARTICLES, **env).read().split("\r\033[K")[-1]

    plain, coloured = kprobe("report", PARTICLES, env={"TERM": "xterm"}).stdout, shown()
    assert "\033" not in plain
    assert "\033[1mHOST-BOUND\033[0m" in coloured
    assert re.sub(r"\033\[[0-9;]*m", "", coloured) == plain
    assert shown(NO_COLOR="1") == shown(TERM="dumb") == plain


def test_a_slow_load_shows_progress_on_a_terminal_only(tmp_path):
    slow = tmp_path / "slow.kpt"
    os.mkfifo(slow)
    terminal = Terminal(KPROBE, "report", slow)
    terminal.read(b"kprobe: working")
    slow.write_bytes(b"")
    assert f"\r\033[Kkprobe: {slow}: " in terminal.read()

    with subprocess.Popen([KPROBE, "report", slow], stderr=subprocess.PIPE) as piped:
        time.sleep(0.8)
        slow.write_bytes(b"")
        assert b"\r" not in piped.stderr.read()


def test_output_needs_no_temporary_directory():
    expected = kprobe("report", PARTICLES).stdout
    assert kprobe("report", PARTICLES, env={"TMPDIR": "/missing"}).stdout == expected
