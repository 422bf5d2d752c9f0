"""The largest requests that xaibench serves. Anything past them is refused before work starts."""

from xaibench.core.errors import InputError, check_integer

# How many clusters an answer has, and how many rows a background.
DEFAULT_K = 8
BACKGROUND_ROWS = 1000

MIN_DIM = 2
MAX_DIM = 4096
MAX_K = 10_000
MAX_CELLS = 1_000_000
MAX_SEED = 2**64 - 1
# A method may hold its whole budget as one float64 matrix: 2 GiB at this many values.
MAX_VALUES = 2**28


def check_dim(dim: object) -> int:
    return check_integer("The dimension", dim, MIN_DIM, MAX_DIM)


def check_k(k: object) -> int:
    return check_integer("k", k, 1, MAX_K)


def check_seed(seed: object) -> int:
    return check_integer("The seed", seed, 0, MAX_SEED)


def check_instance(instance: object) -> int:
    return check_integer("The instance", instance, 0, MAX_SEED)


def check_budget(budget: object, dim: int) -> int:
    rows = check_integer("The budget", budget, 0, MAX_SEED)
    if rows * dim > MAX_VALUES:
        raise InputError(
            f"A budget of {rows:,} rows at d = {dim:,} is past the limit of {MAX_VALUES:,} values "
            f"(rows × dimension): use at most {MAX_VALUES // dim:,} rows."
        )
    return rows
