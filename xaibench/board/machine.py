"""What a run's answers may depend on besides its code: the libraries and the processor."""

import importlib.metadata
import platform
import re
from pathlib import Path

import llvmlite.binding
import numba
import numpy as np
import threadpoolctl

from xaibench.board.entry import Code, StatedRun
from xaibench.board.folder import Files
from xaibench.methods import registry

_ALWAYS_LISTED = ("xaibench", "numba", "numpy", "scikit-learn", "scipy")


def package_versions(method: Code, source: Files) -> dict[str, str]:
    """The versions of Python, of the core libraries, and of those that the method imports."""
    code = [content for name, content in source.items() if name.endswith(".py")]
    if method.origin == "built-in":
        module = Path(registry.__file__).with_stem(method.spec.replace("-", "_"))
        code = [module.read_bytes()]
    providers = importlib.metadata.packages_distributions()
    imported = re.findall(rb"(?m)^[ \t]*(?:from|import) +(\w+)", b"\n".join(code))
    names = {name for module in imported for name in providers.get(module.decode(), ())}
    versions = {
        name: importlib.metadata.version(name) for name in sorted({*_ALWAYS_LISTED, *names})
    }
    return {"python": platform.python_version()} | versions


def describe_cpu() -> str:
    """The processor, and the kernels that BLAS, NumPy and Numba have chosen for it."""
    host = llvmlite.binding.get_host_cpu_name()
    blas = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}
    simd = np.show_config(mode="dicts")["SIMD Extensions"].get("found") or ["baseline"]
    return (
        f"{platform.system()} {host}, BLAS {'/'.join(sorted(blas)) or 'unknown'}, "
        f"NumPy {simd[-1]}, Numba {numba.config.CPU_NAME or host}"
    )


def differences(run: StatedRun, packages: dict[str, str]) -> list[str]:
    """How this machine differs from the one that made a run, as clauses."""
    found = [
        f"{name} was {version} and is {packages.get(name, 'missing')} here"
        for name, version in run.packages.items()
        if packages.get(name) != version
    ]
    if run.cpu != (here := describe_cpu()):
        found.append(f"the CPU was {run.cpu or 'not recorded'} and is {here} here")
    return found
