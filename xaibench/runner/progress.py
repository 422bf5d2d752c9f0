"""Show how far a run has come, on standard error."""

import contextlib
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

_LOG_SECONDS = 30


@contextlib.contextmanager
def progress_bar(total: int | None, *, show: bool = True) -> Iterator[Callable[[int, str], None]]:
    """Gives a function to call with the count that is done, and with what is going on."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    # In a notebook, rich can redraw only through ipywidgets.
    live = find_spec("ipywidgets") is not None if console.is_jupyter else console.is_terminal
    logged = time.monotonic()

    def update(done: int, state: str) -> None:
        nonlocal logged
        bar.update(task, completed=done, description=state)
        # A log cannot redraw a bar, so it gets a line now and then.
        if show and not live and time.monotonic() > logged + _LOG_SECONDS:
            logged = time.monotonic()
            of_total = f" of {total:,}" if total else ""
            console.print(f"{state}: {done:,}{of_total} done", highlight=False)

    options = {"redirect_stdout": False, "transient": True, "disable": not (show and live)}
    with Progress(*columns, console=console, **options) as bar:  # type: ignore[arg-type]
        task = bar.add_task("Starting", total=total)
        yield update
