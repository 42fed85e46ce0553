"""The command line, and the one place where exceptions become messages and exit codes."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from contextlib import suppress

from k8slint.errors import K8slintError, describe_bug
from k8slint.hints import NoReturn

_INTERRUPTED = 130


def script() -> NoReturn:
    """For the installed command. It spares Python's last step, which frees each object and takes a tenth of a run."""
    status = 1

    @atexit.register  # Before any other, so that it runs after them.
    def leave() -> None:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):  # The language server closes its output.
                stream.flush()
        os._exit(status)

    try:
        main()
    except SystemExit as ending:
        status = int(ending.code or 0)
        raise


def main() -> NoReturn:
    # A run builds millions of objects and no cycles worth collecting.
    gc.disable()
    # A thread that lays out a chart for Helm waits for the main thread after each system call, by default for 5 ms.
    sys.setswitchinterval(0.00005)
    # Once glibc has freed a block this large, it reuses the memory of smaller ones, and asks the kernel far less.
    bytes(2 << 20)
    from k8slint.cli.output import TROUBLE, log_error

    try:
        status = _run()
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except K8slintError as error:
        log_error(str(error))
        status = TROUBLE
    except MemoryError:
        log_error("ran out of memory. Check fewer files at a time.")
        status = TROUBLE
    except Exception as error:
        log_error(describe_bug("the run", error))
        status = TROUBLE
    sys.exit(status)


def _run() -> int:
    from k8slint.cli.shortcut import plain_check, run_plain_check

    if plain := plain_check(sys.argv[1:]):
        return run_plain_check(plain)
    from k8slint.cli.commands import run_command

    return run_command()
