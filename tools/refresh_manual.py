"""The work behind tools/refresh-manual.

A quoted output is a fenced block under the comment `<!-- output; KEY: VALUE; ... -->`. Its command
is `of`, or else the block's last `$` line. It ends before the section that begins with `until`, and
leaves out those that begin with any of `less`, which commas divide. One that is `on: gpu` is
renewed with the disputes. An SQL block's result is the plain block after it.
"""

import argparse
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
DOCS = ROOT / "docs"
DISPUTES = DOCS / "disputes.md"
EXAMPLE = "tests/recordings/particles.kpt"
OUTPUT = re.compile(r"(<!-- output(.*?) -->\n```\w*\n((?:\$ .*\n)*))(?s:.*?)(?=^```$)", re.M)
QUERY = re.compile(r"(```sql\n(.*?)```\n\n```\n).*?(?=```)", re.S)
PICTURE_SIZE = "1100,1645"  # down to the flame graph's legend


def run(command: str, directory: Path) -> str:
    print(command, file=sys.stderr)
    environment = {**os.environ, "COLUMNS": "100"}
    done = subprocess.run(
        command, shell=True, cwd=directory, env=environment, stdout=subprocess.PIPE, text=True
    )
    expected = 1 if command.startswith("kprobe check") else 0  # the example breaks its budget
    if done.returncode != expected:
        sys.exit(f"{done.stdout}That exited with {done.returncode}.")
    return done.stdout


def quote(block: re.Match[str], directory: Path) -> str:
    settings = dict(re.findall(r"; (\w+): ([^;]*)", block[2]))
    command = settings.get("of") or block[3].splitlines()[-1].removeprefix("$ ")
    text = run(command, directory).split("\n\n\n")[0]  # a job's summary, without its processes
    if "until" in settings:
        text = text.split("\n\n" + settings["until"])[0]
    unwanted = tuple(filter(None, settings.get("less", "").split(", ")))
    sections = [section for section in text.split("\n\n") if not section.startswith(unwanted)]
    return block[1] + "\n\n".join(sections).rstrip("\n") + "\n"


def renewed(text: str, directory: Path, on_gpu: bool = False) -> str:
    def renew(block: re.Match[str]) -> str:
        return quote(block, directory) if ("; on: gpu" in block[2]) == on_gpu else block[0]

    return OUTPUT.sub(renew, text)


def renew_disputes(number: int | None, directory: Path) -> None:
    parts = re.split(r"^(?=## \d+\. )", DISPUTES.read_text(), flags=re.M)  # after the opening
    if number is not None and not 0 < number < len(parts):
        sys.exit(f"The disputes are numbered 1 to {len(parts) - 1}.")
    for at in range(len(parts)) if number is None else [number]:
        parts[at] = renewed(parts[at], directory)
    DISPUTES.write_text("".join(parts))
    if (plot := directory / "kprobe-sweep.svg").exists():
        shutil.copy(plot, DOCS / "sweep.svg")


def renew_queries(page: Path, directory: Path) -> None:
    run(f"kprobe export {EXAMPLE} --format sqlite -o example.sqlite", directory)
    with closing(sqlite3.connect(directory / "example.sqlite")) as database:

        def answer(block: re.Match[str]) -> str:
            rows = database.execute(block[2])
            return block[1] + "".join("|".join(map(str, row)) + "\n" for row in rows)

        page.write_text(QUERY.sub(answer, page.read_text()))


def renew_picture(directory: Path) -> None:
    run(f"kprobe report {EXAMPLE} --format html -o report.html", directory)
    run(
        "chromium --headless --no-sandbox --disable-gpu --hide-scrollbars --user-data-dir=profile "
        f"--window-size={PICTURE_SIZE} --screenshot=report.png report.html 2>/dev/null",
        directory,
    )
    shutil.copy(directory / "report.png", DOCS)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/refresh-manual")
    parser.add_argument(
        "--gpu",
        nargs="?",
        type=int,
        default=argparse.SUPPRESS,
        metavar="N",
        help="renew the outputs that need a GPU instead, or only the Nth dispute",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "tests").symlink_to(ROOT / "tests")
        if "gpu" in options:
            renew_disputes(options.gpu, directory)
            if options.gpu is None:
                README.write_text(renewed(README.read_text(), ROOT / "examples", on_gpu=True))
            return
        for page in README, *sorted(set(DOCS.glob("*.md")) - {DISPUTES}):
            page.write_text(renewed(page.read_text(), directory))
        renew_queries(DOCS / "export.md", directory)
        renew_picture(directory)


if __name__ == "__main__":
    main()
