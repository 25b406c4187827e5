"""A slow command shows progress on a terminal, and nowhere else."""

import os
import select
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty", reason="needs a Unix terminal")

ROWS = b"y,s\n1,4\n0,3\n1,2\n0,1\n"
# The work waits for standard input to close, so it is slow on any machine.
SLOW_PLAN = """
import sys, baserate as br
from baserate._commands import main
summary = br.Plan.summary
br.Plan.summary = lambda plan: (sys.stdin.read(), summary(plan))[1]
main("plan --roc-auc 0.8".split())
"""
COMMANDS = {
    "evaluate": ["-m", "baserate", "evaluate", "-", "--label=y", "--score=s"],
    "plan": ["-c", SLOW_PLAN],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_slow_command_shows_a_bar_and_keeps_it_out_of_the_result(command):
    arguments, (screen, terminal) = [sys.executable, *COMMANDS[command]], pty.openpty()
    pipes, environment = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}, {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(arguments, stderr=terminal, env=environment, **pipes) as process:
        shown = b""
        while b"0:00:0" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 4096)
        output = process.communicate(ROWS)[0]
    os.close(screen), os.close(terminal)
    assert b"0:00:0" in shown
    piped = subprocess.run(arguments, input=ROWS, capture_output=True, check=True)
    assert (piped.stdout, b"\x1b" in piped.stderr) == (output, False)
