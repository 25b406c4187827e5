"""The command line as a process of its own."""

import atexit
import gc


def run() -> None:
    # Collecting garbage while libraries load, and again on the way out, takes a sixth of a small job.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from baserate._cli import main

    main(prog_name="baserate")


if __name__ == "__main__":
    run()
