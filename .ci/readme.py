"""Run the READMEs' commands and examples with the installed package, in a folder outside the checkout.

Run this with the Python of an environment that holds the wheel and no extras.
"""

import contextlib
import doctest
import http.client
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from click.testing import CliRunner

import baserate
from baserate._commands import main

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(sys.executable).with_name("baserate")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
# The only file of the clone that the READMEs ask for.
DATA = "examples/wdbc.csv"
# .ci/run and .ci/package run these themselves.
IN_THE_CLONE = {"pip install .", "make demo", "make test"}

CELLS = "--tp 26 --fp 14 --fn 15 --tn 58"
LABEL = f"{DATA} --label diagnosis --positive malignant"
# The READMEs' tables name these without arguments. They run in order, and `watch` reads what `evaluate` wrote.
ARGUMENTS = {
    "evaluate": f"{LABEL} --score radius --threshold 15 --prevalence 1% --table paper.docx --save decision.json",
    "matrix": CELLS,
    "sweep": "--sensitivity 0.9 --specificity 0.8",
    "explore": "--report explore.html",
    "estimate": f"{CELLS} --tested-positive 30 --tested 100",
    "plan": "--sensitivity 0.95 --goal 0.9",
    "patient": f"{CELLS} --prevalence 10%",
    "combine": "--first tp=9,fp=2,fn=1,tn=8 --second sensitivity=0.9,specificity=0.8 --rule or --prevalence 1%",
    "pool": "studies.csv",
    "sample": f"{DATA} --score radius --labels 50 --output todo.xlsx",
    "watch": f"{DATA} --decision decision.json --period diagnosis",
    "classes": f"{DATA} --label diagnosis --score benign=texture --score malignant=radius",
    "recalibrate": f"{DATA} --score concavity --training-prevalence 50% --prevalence 1% --output shifted.csv",
}


def check_the_page():
    with subprocess.Popen([PROGRAM, "app"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = urlsplit(server.stdout.readline().strip())
            for path, expected in (("/", b"<form"), ("/example", b"malignant")):
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", address.port, timeout=60)) as page:
                    page.request("GET", f"{path}?{address.query}")
                    assert expected in page.getresponse().read(), path
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


def check_block(kind, text):
    if kind == "console":
        command, _, shown = text.replace("\\\n", "").partition("\n")
        arguments = shlex.split(command.removeprefix("$ baserate "))
        done = subprocess.run([PROGRAM, *arguments], capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, done.stderr
        assert doctest.OutputChecker().check_output(shown, done.stdout + done.stderr, FLAGS), done.stdout
    elif kind == "pycon":
        example = doctest.DocTestParser().get_doctest(text, {}, "README", None, 0)
        assert not doctest.DocTestRunner(optionflags=FLAGS).run(example).failed
    elif text == "baserate app\n":
        check_the_page()
    else:
        assert {line.partition("#")[0].strip() for line in text.splitlines()} <= IN_THE_CLONE, f"Nothing runs:\n{text}"


def check(text):
    Path(DATA).parent.mkdir()
    shutil.copy(ROOT / DATA, DATA)
    for kind, block in dict.fromkeys(BLOCK.findall(text)):
        check_block(kind, block)

    assert set(re.findall(r"`baserate (\w+)", text)) == {"app", *ARGUMENTS}
    Path("studies.csv").write_text("study,tp,fp,fn,tn\nA,26,14,15,58\nB,45,10,5,190\nC,30,20,10,90\n", "utf-8")
    # These share a process, since starting one takes longer than most of them do.
    for name, arguments in ARGUMENTS.items():
        result = CliRunner().invoke(main, [name, *arguments.split()])
        assert result.exit_code == 0, f"baserate {name}: {result.output}"


if __name__ == "__main__":
    assert Path(baserate.__file__).is_relative_to(sys.prefix), f"Not an installed package: {baserate.__file__}"
    # The program `true` stands in for the browser.
    os.environ.update(BROWSER="true", LC_ALL="C.UTF-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        check("".join(page.read_text("utf-8") for page in sorted(ROOT.glob("README*.md"))))
