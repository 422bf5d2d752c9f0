"""Figures as every table and page writes them."""

import math


def decimal(value: float) -> str:
    """A score to three places, or a dash if it is unknown."""
    return "-" if math.isnan(value) else f"{round(float(value), 3) + 0.0:.3f}"
