"""The work behind tools/refresh-manual.

A quoted output is a fenced block under the comment `<!-- output; KEY: VALUE; ... -->`. Its command
is `of`, or else the block's last `$` line. It ends before the section that begins with `until`, and
leaves out those that begin with any of `less`, which commas divide. An SQL block's result is the
plain block after it.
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
DOCS = ROOT / "docs"
EXAMPLE = "tests/recordings/particles.kpt"
OUTPUT = re.compile(r"(<!-- output(.*?) -->\n```\w*\n((?:\$ .*\n)*))(?s:.*?)(?=^```$)", re.M)
QUERY = re.compile(r"(```sql\n(.*?)```\n\n```\n).*?(?=```)", re.S)
PICTURE_SIZE = "1100,980"  # down to the timeline's legend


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


def renew_outputs(page: Path, directory: Path) -> None:
    page.write_text(OUTPUT.sub(lambda block: quote(block, directory), page.read_text()))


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
    parser.add_argument("--gpu", action="store_true", help="renew docs/disputes.md instead")
    on_gpu = parser.parse_args().gpu
    disputes = DOCS / "disputes.md"
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if on_gpu:
            renew_outputs(disputes, directory)
            shutil.copy(directory / "kprobe-sweep.svg", DOCS / "sweep.svg")
            return
        (directory / "tests").symlink_to(ROOT / "tests")
        for page in ROOT / "README.md", *sorted(set(DOCS.glob("*.md")) - {disputes}):
            renew_outputs(page, directory)
        renew_queries(DOCS / "export.md", directory)
        renew_picture(directory)


if __name__ == "__main__":
    main()
