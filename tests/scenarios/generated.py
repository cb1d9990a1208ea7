"""Traces of an imagined job, longer or wider than the stand-in could record in a test."""

import json

from support import BUILD, kprobe, run


def generate(directory, **settings):
    """Returns the true figures. tests/unit/generate_trace.c lists the settings."""
    directory.mkdir(exist_ok=True)
    words = [f"{name}={value}" for name, value in settings.items()]
    return json.loads(run([BUILD / "tests/unit/generate-trace", directory, *words]).stdout)


def text_of(*arguments):
    """The text report as one line, so that a test need not know where it wraps."""
    text = kprobe("report", *arguments).stdout
    assert max(map(len, text.splitlines())) <= 100
    return " ".join(text.split())


def finding_at(process, rule, line):
    (found,) = [f for f in process["findings"] if (f["rule"], f["site"]["line"]) == (rule, line)]
    return found
