"""What a command needs around users' code."""

import atexit
import contextlib
import os
import sys
from collections.abc import Iterator

import typer


@contextlib.contextmanager
def running_users_code() -> Iterator[None]:
    """Send all that it prints to standard error, and say what is saved if it is stopped."""
    sys.stdout.flush()
    results_stream = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt as error:
        print("Interrupted.", *getattr(error, "__notes__", ()), file=sys.stderr)
        raise typer.Exit(130) from None
    finally:
        sys.stdout.flush()
        os.dup2(results_stream, 1)
        os.close(results_stream)
        # Exit handlers and C's buffers print last of all, and this handler runs before them.
        atexit.register(_divert_stdout)


def _divert_stdout() -> None:
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
        os.dup2(2, 1)
