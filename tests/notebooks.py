"""Runs notebooks through Jupyter's own client and kernel."""

import json
import sys

from support import run


def execute(directory, cells, env, prefix=(), status=0):
    """Returns the finished process and each cell's outputs."""
    code = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python"}},
        "cells": [{**code, "source": cell} for cell in cells],
    }
    path = directory / "notebook.ipynb"
    path.write_text(json.dumps(notebook))
    home = {name: directory / "home" for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR")}
    client = "from nbclient.cli import main; main()"
    command = [*prefix, sys.executable, "-c", client, "--inplace", path]
    done = run(command, {**env, **home}, status, cwd=directory)
    return done, [cell["outputs"] for cell in json.loads(path.read_text())["cells"]]


def shown(outputs, kind):
    return "".join("".join(each["data"].get(kind, "")) for each in outputs if "data" in each)


def printed(outputs):
    return "".join("".join(each["text"]) for each in outputs if "text" in each)
