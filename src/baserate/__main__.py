"""The command line as a process of its own."""

import atexit
import gc
import importlib.util
import os
import signal
import sys


def _put_off(package: str, *names: str) -> None:
    """Load these submodules only once they are used, and not when they are merely looked up."""
    for name in names:
        spec = importlib.util.find_spec(f"{package}.{name}")
        if spec and spec.loader and spec.name not in sys.modules:
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            importlib.util.LazyLoader(spec.loader).exec_module(module)
            setattr(sys.modules[package], name, module)


def run() -> None:
    # Collecting garbage while libraries load, and again on the way out, takes a sixth of a small job.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # The work is already spread over threads, and those of OpenBLAS would only take cores from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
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

    # What is loaded so far is no garbage, and need not count towards the first collection.
    gc.freeze()
    # SciPy looks up every name in NumPy, and these two are nearly half of its time to load.
    _put_off("numpy", "f2py", "testing")
    signal.signal(signal.SIGINT, usual)
    main(prog_name="baserate")


if __name__ == "__main__":
    run()
