"""The command line as a process of its own."""

import atexit
import gc
import os
import signal
import sys


def run() -> None:
    # Collecting garbage while libraries load, and again on the way out, takes a sixth of a small job.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Idle OpenBLAS threads spin for a tenth of a second after each library loads, and take a core from the job.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Figures only go to files. A notebook's shell names a backend that may not be installed here.
    os.environ["MPLBACKEND"] = "agg"
    # Until the command runs there is nothing to tidy up, so Ctrl-C simply ends the process.
    usual = signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    try:
        from baserate._commands import main
    except Exception:
        # A broken installation is no failed requirement either.
        sys.excepthook(*sys.exc_info())
        sys.exit(3)

    signal.signal(signal.SIGINT, usual)
    main(prog_name="baserate")


if __name__ == "__main__":
    run()
