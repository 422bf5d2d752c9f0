import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True)
def one_thread():
    """Baselines get one BLAS thread, as the kernels and the runner's workers do."""
    with threadpool_limits(1):
        yield
