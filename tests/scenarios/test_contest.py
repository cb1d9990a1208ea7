"""The referee of tools/overhead, with contestants that need no GPU."""

import runpy
import sys

import pytest
from support import ROOT

CONTEST = runpy.run_path(str(ROOT / "tools/overhead/contest.py"))
PROGRAM = """
import os, signal, socket, sys
with socket.socket(socket.AF_UNIX) as referee:
    referee.connect(sys.argv[1])
    referee.sendall(b"%d\\n" % os.getpid())
    referee.recv(1)
"""


@pytest.mark.parametrize(
    ("ending", "patience", "well", "said"),
    [
        ("", 60, True, ""),
        ("sys.exit(1)", 60, False, ""),
        ("signal.pause()", 0.1, False, "rival did not end within 0.1 s\n"),
    ],
)
def test_the_race_survives_any_ending(tmp_path, capsys, ending, patience, well, said):
    command = [sys.executable, "-c", PROGRAM + ending]
    rival = CONTEST["Contestant"]("rival", command, {}, tmp_path / "rival")
    assert rival.connect()
    with rival.listener, rival.connection, rival.answers:
        rival.dismiss()
        assert rival.ended_well(patience) == well
    assert rival.process.returncode is not None
    assert capsys.readouterr().out == said
