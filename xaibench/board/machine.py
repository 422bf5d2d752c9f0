"""What a run's answers may depend on besides its code: the libraries and the processor."""

import contextlib
import importlib.metadata
import os
import platform
from collections.abc import Iterable

import llvmlite.binding
import numpy as np
import threadpoolctl

from xaibench.board.entry import StatedRun

_ALWAYS_LISTED = ("xaibench", "numba", "numpy", "scikit-learn", "scipy")


def package_versions(names: Iterable[str] = ()) -> dict[str, str]:
    """The versions here of Python, of the core libraries, and of those named that are installed."""
    versions = {"python": platform.python_version()}
    for name in sorted({*_ALWAYS_LISTED, *names} - {"python"}):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def describe_cpu() -> str:
    """The processor, and the kernels that BLAS, NumPy and Numba have chosen for it."""
    host = llvmlite.binding.get_host_cpu_name()
    blas = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}
    simd = np.show_config(mode="dicts")["SIMD Extensions"].get("found") or ["baseline"]
    return (
        f"{platform.system()} {host}, BLAS {'/'.join(sorted(blas)) or 'unknown'}, "
        f"NumPy {simd[-1]}, Numba {os.environ.get('NUMBA_CPU_NAME') or host}"
    )


def differences(run: StatedRun) -> list[str]:
    """How this machine differs from the one that made a run, as clauses."""
    packages = package_versions(run.packages)
    found = [
        f"{name} was {version} and is {packages.get(name, 'missing')} here"
        for name, version in run.packages.items()
        if packages.get(name) != version
    ]
    if run.cpu != (here := describe_cpu()):
        found.append(f"the CPU was {run.cpu or 'not recorded'} and is {here} here")
    return found
