import gc
import os

from hypothesis import settings

# The tests start hundreds of processes, on cores that other tests are using. Idle threads of BLAS
# and OpenMP would spin there, and each process would compile the package's bytecode anew.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("MPLBACKEND", "agg")
# With this many libraries loaded, each full collection takes a tenth of a second.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
