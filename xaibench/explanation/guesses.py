"""Points worth trying: along a line, or scattered around another point."""

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.explanation.grid import Grid


def scaled(grid: Grid, points: Floats, factors: Floats) -> Floats:
    """Each point with the offsets of its quantities multiplied by each factor."""
    scaling = np.where(grid.has_levels, 1, factors[:, None])
    return grid.points((grid.offsets(points)[:, None] * scaling).reshape(-1, grid.dim))


def uphill(grid: Grid, base: Floats, slopes: Floats, radius: float, count: int) -> Floats:
    """Points along the slopes, with the levels of the base. Bounds may hold some features back."""
    if not slopes.any():
        return np.zeros((0, grid.dim))
    levels = np.where(grid.has_levels, base, 0)
    left = np.sqrt(max(radius**2 - (grid.level_cost[levels != 0] ** 2).sum(), 0))
    steps = np.append(0, np.geomspace(1e-2, 1e3, 64)) * left / np.linalg.norm(slopes)
    room = grid.offsets(np.array([grid.low, grid.high]))
    reached = np.linalg.norm((steps[:, None] * slopes).clip(*room), axis=1)
    wanted = min(left, reached[-1]) * (1 - (np.arange(count) / count) ** 3)
    return grid.points(levels + np.interp(wanted, reached, steps)[:, None] * slopes)


def scattered(
    grid: Grid, base: Floats, radius: float, count: int, rng: np.random.Generator
) -> Floats:
    """Points around the base, on both sides of the boundary that it touches."""
    noise = rng.standard_normal((count, grid.dim)) * radius / np.sqrt(grid.dim)
    noise *= 0.1 * 10 ** rng.random((count, 1))
    levels = np.floor(rng.random(noise.shape) * (grid.high + 1))
    relevelled = np.where(rng.random(noise.shape) < 0.5 / grid.dim, levels, base)
    return grid.points(np.where(grid.has_levels, relevelled, grid.offsets(base) + noise))
