"""Where a study writes its files."""

import os
from collections.abc import Iterable
from pathlib import Path

from xaibench.core.errors import InputError


def prepare_folder(folder: Path, names: Iterable[str]) -> None:
    """Make the folder before any work, or refuse it if writing these files would replace one."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write in {folder}: choose another folder.")
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise InputError(f"{folder} already holds {', '.join(taken)}: give --out another folder.")
