"""Signals, pipes, permissions and full disks."""

import errno
import json
import os
import signal
import stat
import subprocess
import sys
import threading

import pytest
from twins import WDBC

SWEEP = ["sweep", "--sensitivity=0.9", "--specificity=0.8"]
RECALIBRATE = "--score p --training-prevalence 50% --prevalence 1% --output"


def python(*arguments, stdout=subprocess.PIPE, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | variables, timeout=100, check=False
    )


@pytest.fixture
def source(tmp_path):
    (tmp_path / "a.csv").write_text("p\n0.5\n")
    return tmp_path / "a.csv"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions(run, source, mode):
    (output := source.with_name("b.csv")).touch()
    output.chmod(mode)
    run("recalibrate", source, RECALIBRATE, output)
    assert (stat.S_IMODE(output.stat().st_mode), output.read_text()[:3]) == (mode, "p,p")


def test_a_named_pipe_is_written_into(run, source):
    os.mkfifo(pipe := source.with_name("b.csv"))
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    run("recalibrate", source, RECALIBRATE, pipe)
    reader.join(10)
    assert (pipe.is_fifo(), received[0][:3]) == (True, "p,p")


def test_a_process_that_is_told_to_end_leaves_nothing(tmp_path):
    script = """import os, sys, baserate as br
sys.addaudithook(lambda event, args: event == "os.rename" and ".baserate-" in str(args[0]) and os.kill(os.getpid(), 15))
br.from_scores([0, 1], [1, 2]).at_threshold(2).save(sys.argv[1])"""
    assert python("-c", script, tmp_path / "a").returncode == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["x" * 300 + ".csv", "loop.csv", "loop.csv/b.csv"], ids=len)
def test_an_impossible_path(run, source, name):
    source.with_name("loop.csv").symlink_to("loop.csv")
    assert "Cannot write" in run("recalibrate", source, RECALIBRATE, source.parent / name, status=2).stderr
    assert "Cannot write" in run(SWEEP, "--report", source.parent / name, status=2).stderr


def test_a_write_that_fails(tmp_path):
    script = """import resource, sys, polars as pl
from baserate._commands import main
pl.DataFrame({"p": [0.5]}).write_parquet(sys.argv[2])
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
main()"""
    done = python("-c", script, "recalibrate", tmp_path / "a", *RECALIBRATE.split(), tmp_path / "b")
    assert (done.returncode, done.stderr[:19]) == (2, b"Error: Cannot write")
    assert list(tmp_path.iterdir()) == [tmp_path / "a"]


def test_a_standard_output_that_is_full(tmp_path):
    script = "import resource\nfrom baserate._commands import main\n"
    script += "resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))\nmain()"
    with (tmp_path / "out").open("wb") as full:
        done = python("-c", script, *SWEEP, stdout=full)
    assert (done.returncode, done.stderr) == (2, b"Error: Cannot write the output: File too large.\n")


GATE = ["-m", "baserate", "matrix", "--tp=9", "--fp=1", "--fn=1", "--tn=9", "--format=json", "--require"]


@pytest.mark.parametrize(
    ("command", "status"),
    [([*GATE, "ppv>=0.5"], 0), ([*GATE, "ppv>=0.99"], 1), (["-m", "baserate", "pool", "--help"], 0)],
)
def test_a_reader_that_leaves_does_not_change_the_status(command, status):
    read, write = os.pipe()
    os.close(read)
    done = python(*command, stdout=write)
    os.close(write)
    assert done.returncode == status
    assert b"Error" not in done.stderr and b"Exception" not in done.stderr


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
@pytest.mark.parametrize(("rule", "status"), [("ppv>=0.5", 0), ("ppv>=0.99", 1), ("nonsense", 2)])
def test_nor_does_a_standard_error_that_takes_nothing(redirection, rule, status):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, *GATE, rule]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    assert done.returncode == status
    assert done.stdout == b"" if status == 2 else json.loads(done.stdout)["passed"] == (not status)


class Panic(BaseException):
    pass


@pytest.mark.parametrize("fault", [ZeroDivisionError, MemoryError, EOFError, BrokenPipeError, Panic])
def test_a_crash_has_a_status_of_its_own(run, monkeypatch, fault):
    def crash(**_):
        raise fault(errno.EPIPE, "\x1b[2J")

    monkeypatch.setattr("baserate._jobs.evaluate.commands.from_rates", crash)
    told = run(SWEEP, status=3).stderr
    assert ("memory" if fault is MemoryError else "Traceback") in told
    assert "\x1b" not in told


def test_a_broken_installation_is_no_failed_requirement():
    done = python("-c", "import sys; sys.modules['click'] = None; from baserate.__main__ import run; run()")
    assert (done.returncode, b"click" in done.stderr) == (3, True)


@pytest.mark.parametrize(("encoding", "language"), [("cp932", "ja"), ("cp932", "en"), ("ascii", "en")])
def test_a_code_page_without_an_en_dash(encoding, language):
    script = f"""import baserate as br
from baserate._commands import main
print(br.evaluate([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1], language={language!r}))
print(br.from_counts(tp=26, fp=14, fn=15, tn=58).summary(language={language!r}))
main("matrix --tp 26 --fp 14 --fn 15 --tn 58 --language {language}".split())"""
    done = python("-c", script, PYTHONIOENCODING=encoding)
    text = (done.stdout + done.stderr).decode(encoding)
    assert (done.returncode, "\\" in text) == (0, False)
    assert "46.9-77.9" in text or "46.9～77.9" in text


def test_an_interrupt_while_libraries_load():
    script = """import signal, sys
from baserate.__main__ import run
sys.addaudithook(lambda event, args: event == "import" and args[0] == "numpy" and signal.raise_signal(signal.SIGINT))
run()"""
    done = python("-c", script)
    assert (done.returncode, done.stderr) == (130, b"")


def test_a_notebooks_backend_does_not_matter(tmp_path):
    done = python("-m", "baserate", *SWEEP, "--plot", tmp_path / "a.svg", MPLBACKEND="inline_of_a_notebook")
    assert (done.returncode, (tmp_path / "a.svg").exists()) == (0, True)


@pytest.mark.parametrize("form", ["csv", "json"])
def test_redirected_rows_are_utf_8(tmp_path, form):
    (tmp_path / "a.csv").write_text("y,東京\n1,2\n0,1\n", "utf-8")
    command = ["evaluate", tmp_path / "a.csv", "--label=y", "--score=東京", "--format", form]
    text = python("-m", "baserate", *command, PYTHONIOENCODING="cp1252").stdout.decode()
    assert "東京" in text
    assert form == "csv" or json.loads(text)


def test_a_forked_worker_fails_and_does_not_hang():
    script = """import multiprocessing, sys, baserate as br
def area(_): return br.from_scores("diagnosis", "radius", data=sys.argv[1], pos_label="malignant").roc_auc
import baserate._reading.files
with multiprocessing.get_context("fork").Pool(1) as pool: print(pool.map(area, [0]))
area(0)
with multiprocessing.get_context("fork").Pool(1) as pool: pool.map(area, [0])"""
    done = python("-c", script, WDBC)
    assert done.stdout.startswith(b"[0.93")
    assert b"InputError: This process was forked" in done.stderr and b"spawn" in done.stderr


def test_the_parts_of_numpy_that_are_put_off_still_load_when_used():
    check = "print('unittest' in sys.modules, numpy.testing.assert_equal(1, 1), 'unittest' in sys.modules)"
    code = f"import atexit, sys, numpy; atexit.register(lambda: {check}); from baserate.__main__ import run; run()"
    done = python("-c", code, "matrix", "--tp=26", "--fp=14", "--fn=15", "--tn=58")
    assert (done.returncode, done.stdout.split()[-3:]) == (0, [b"False", b"None", b"True"])
