"""What the poster reports. Each figure is one run, on instance 0 and the authors' machine."""

from decimal import Decimal
from typing import NamedTuple


class Row(NamedTuple):
    """One dimension's settings and results. Losses are text, to keep their printed digits."""

    precursors: int
    clusters: int
    training_rows: int
    losses: dict[str, str]
    seconds: dict[str, float]


def _row(
    precursors: int,
    clusters: int,
    training_rows: int,
    losses: tuple[str, str, str],
    dfest_seconds: tuple[float, float],
    lime_seconds: float,
) -> Row:
    by_method = dict(zip(("dfest", "lime", "random"), losses, strict=True))
    seconds = {"dfest": round(sum(dfest_seconds), 3), "lime": lime_seconds}
    return Row(precursors, clusters, training_rows, by_method, seconds)


# P, A, N; the losses of DFEST, LIME and random; the times of DFEST's two stages, and of LIME.
POSTER = {
    2: _row(1_000, 1_000, 5_000, ("0.167", "3.3125", "0.9375"), (0.14, 0.06), 1.08),
    4: _row(1_000, 100, 5_000, ("0.0625", "1.594", "0.75"), (0.31, 0.15), 1.7),
    8: _row(10_000, 1_000, 10_000, ("0.141", "0.718", "0.875"), (1.35, 3.94), 3.59),
    16: _row(100, 1_000, 10_000, ("0.0234", "0.7031", "0.90625"), (0.054, 4.04), 7.825),
    32: _row(100_000, 1_000, 10_000, ("0.4065", "0.6718", "0.855"), (48.68, 11.3), 14.35),
    64: _row(100_000, 5_000, 1_000_000, ("0.5351", "0.648", "0.867"), (33.22, 156.87), 28.23),
    128: _row(300_000, 5_000, 1_000_000, ("0.634", "0.675", "0.875"), (412.34, 1138.85), 55.21),
}


def lies_within(printed: str, low: float, high: float) -> bool:
    """Whether a printed figure can stand for a value from low to high.

    The poster rounds some figures and cuts others short, so either reading is accepted.
    """
    figure = Decimal(printed)
    unit = Decimal(1).scaleb(-len(printed.partition(".")[2]))
    return Decimal(low) < figure + unit and figure - unit / 2 <= Decimal(high)
