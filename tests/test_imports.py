import os
import subprocess
import sys

import pytest

HEAVY = {"shap", "lime", "sklearn", "matplotlib", "numba", "pandas", "torch"}


@pytest.mark.parametrize("arguments", [["-c", "import xaibench"], ["-m", "xaibench", "--help"]])
def test_starting_loads_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "xaibench" in loaded
    assert not loaded & HEAVY


def test_kernels_are_compiled_once(tmp_path):
    code = "import xaibench as xb; s = xb.make_space('plane', 4); s.predict(s.source)"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
        for _ in range(2)
    )
    assert "data saved" in first
    assert "data loaded" in second
    assert "data saved" not in second
