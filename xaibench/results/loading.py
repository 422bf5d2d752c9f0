"""Results from the folders that runs have written."""

import os
from pathlib import Path

from xaibench.core.errors import InputError
from xaibench.results import merging
from xaibench.results.records import MANIFEST_FILE, ROWS_FILE, read_manifest
from xaibench.results.results import Results


def load_results(*dirs: str | os.PathLike[str]) -> Results:
    """Read the folders of runs, finished or not, and merge them.

    A cell that is in several counts once. Runs are refused if they are of different revisions of a
    suite, give one name to different code, or disagree on a cell.

    Args:
        dirs: Folders that a run wrote with ``out``, or that ``Results.save`` wrote.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = xb.run("random", dims=4, instances=1, jobs=0, progress=False, out=folder)
        ...     len(xb.load_results(folder))
        12
    """
    if not dirs:
        raise InputError("Give at least one folder of results.")
    paths = [Path(given).expanduser() for given in dirs]
    paths = [path.parent if path.name == MANIFEST_FILE else path for path in paths]
    files = [path if path.is_file() else path / ROWS_FILE for path in paths]
    for file in files:
        if not file.is_file():
            raise InputError(f"There is no {file}: give a folder that a run wrote with --out.")
    manifests = {file: read_manifest(file.parent) for file in files}
    manifest = merging.merged_manifest(manifests)
    return Results(merging.distinct_rows(manifests), manifest)
