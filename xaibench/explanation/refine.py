"""Rounds that bring flips nearer. A round is one call to the model, however many rows it has."""

import dataclasses

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.explanation import guesses
from xaibench.explanation.grid import Grid
from xaibench.explanation.mutation import Mutator
from xaibench.explanation.oracle import Oracle, Reply
from xaibench.explanation.pool import NearMisses, Pool
from xaibench.explanation.profiles import Profile, full_profile, own_profile
from xaibench.explanation.surrogate import Surrogate

# Alternatives are sought only in the first rounds, so that the later ones can refine them.
_ROUNDS_FOR_ALTERNATIVES = 4
# A model may round differently when it gets one row than in a batch. So a flip counts only if its
# margin is at least this share of the source's.
_ROUNDING = 1e-4


class Refiner:
    """A round sends what the last one's profiles suggest, new profiles, and random changes.

    Attributes:
        guided: Whether the model has given probabilities.
        exhausted: Whether every point that is nearer than the nearest flip has been tried.
    """

    def __init__(self, grid: Grid, oracle: Oracle, pool: Pool, rows: int, seed: int) -> None:
        self._grid, self._oracle, self._pool = grid, oracle, pool
        self._rng = np.random.default_rng(seed)
        self.resize(rows)
        self.rounds = 0
        self.guided = self.exhausted = False
        self._suggested: list[Floats] = []
        self._fully_profiled: set[bytes] = set()
        self._profiled: set[bytes] = set()
        self._near_misses = NearMisses(grid, pool)
        self._mutator = Mutator(grid, pool.order, self._rng)
        self._surrogate = Surrogate(grid)
        self._widest, self._least_margin = grid.widest(), 0.0
        self._fingerprint = self._rng.random(grid.dim)

    @property
    def patience(self) -> int:
        """How many rounds with no gain suggest that more would bring none."""
        # In a very wide table, it takes several rounds to try every feature once.
        return (2 if self.guided else 4) + 4 * self._grid.dim // self._rows

    def resize(self, rows: int) -> None:
        """Set about how many rows a round has."""
        self._rows = min(max(rows, 4), self._oracle.rows_in_a_call)

    def suggest(self, points: Floats) -> None:
        """Have the next round try these points."""
        self._suggested.append(points)

    def ask(self, points: Floats) -> Reply:
        """Send each distinct point once, and keep the flips."""
        keys = self._grid.offsets(points) @ self._fingerprint
        _, firsts, repeats = np.unique(keys, return_index=True, return_inverse=True)
        distinct = points[firsts]
        reply = self._oracle.ask(distinct)
        fragile = (reply.margins > 0) & (reply.margins < self._least_margin)
        self._pool.add(distinct[reply.flips & ~fragile])
        self.guided |= reply.scores is not None
        if self.guided:
            self._near_misses.add(distinct[~reply.flips], reply.margins[~reply.flips])
        else:
            self._surrogate.add(distinct, reply.flips)
        return reply.take(repeats)

    def round(self, limit: int, extra: Floats | None = None) -> Reply:
        """Send up to ``limit`` points, the ``extra`` ones first, and return the reply to those."""
        extra = np.zeros((0, self._grid.dim)) if extra is None else extra
        rows = min(self._rows, limit - len(extra))
        profiles = [self._full_profile(rows), *self._own_profiles(int(0.3 * rows))]
        ball = self._ball(min(limit // 2, 6 * rows))
        parts = [*self._suggested, *(profile.points() for profile in profiles)]
        start = len(extra) + sum(map(len, self._suggested))
        parts += [*self._shortened(rows), *([] if ball is None else [ball])]
        parts.append(self._random_changes(max(rows - sum(map(len, parts)), rows // 4)))
        points = np.vstack([extra, *parts])
        self.exhausted |= ball is not None and len(points) - len(parts[-1]) <= limit
        reply = self.ask(points[:limit])

        self._suggested = []
        for profile in profiles:
            measured = reply.take(slice(start, start := start + len(profile)))
            if len(measured.flips) < len(profile):
                break
            if profile is profiles[0]:
                self._follow(profile, measured, rows)
            else:
                count = min(2 + rows // 100, 8)
                self.suggest(profile.suggestions(measured.margins, self._pool.order, count))
        if not self.guided and len(self._pool.leaders):
            self._follow_surrogate(rows)
        self.rounds += 1
        return reply.take(slice(len(extra)))

    @property
    def _radius(self) -> float:
        """Only a flip within this distance would be the nearest."""
        return min(self._pool.nearest, self._widest)

    def _full_profile(self, rows: int) -> Profile:
        """Of the source at first, and then of the best point that has had none."""
        grid = self._grid
        if not self.rounds:
            return full_profile(grid, grid.source, self._widest, int(0.7 * rows), self._rng)
        bases = [*self._pool.leaders[:1], *self._near_misses.points]
        fresh = (base for base in bases if base.tobytes() not in self._fully_profiled)
        base = next(fresh, bases[0] if bases else grid.source)
        self._fully_profiled.add(base.tobytes())
        return full_profile(grid, base, self._radius, int(0.35 * rows), self._rng)

    def _own_profiles(self, rows: int) -> list[Profile]:
        """Of the other leaders that have had none, as far as the rows go."""
        grid, leaders, distances = self._grid, self._pool.leaders[1:], self._pool.distances[1:]
        fresh = np.flatnonzero([leader.tobytes() not in self._profiled for leader in leaders])
        changes = (leaders[fresh] != grid.source).sum(axis=1)
        affordable = np.cumsum(changes) <= rows // 4
        fresh, changes = fresh[affordable], changes[affordable]
        self._profiled.update(leader.tobytes() for leader in leaders[fresh])
        return [
            own_profile(grid, leaders[place], distances[place], share, self._rng)
            for place, share in zip(fresh, rows * changes // max(changes.sum(), 1), strict=True)
        ]

    def _ball(self, limit: int) -> Floats | None:
        if self.exhausted or not self.rounds:
            return None
        return self._grid.ball(self._radius, self._pool.order, limit)

    def _shortened(self, rows: int) -> list[Floats]:
        """The leaders, with all their quantities drawn in together by a little and by a lot."""
        parts = []
        for leaders in (self._pool.leaders[:1], self._pool.leaders[1:]):
            count = min(rows // 12 // max(len(leaders), 1), 32)
            factors = 1 - ((np.arange(count) + self._rng.random()) / max(count, 1)) ** 3
            parts.append(guesses.scaled(self._grid, leaders, factors))
        return parts

    def _random_changes(self, count: int) -> Floats:
        """Children of the source, the leaders and the near misses, mostly just in the radius."""
        pool, rng = self._pool, self._rng
        parents = np.vstack(
            [self._grid.source, pool.leaders[:1], self._near_misses.points, pool.leaders[1:]]
        )
        # A quarter come from the source, and a quarter from the best point.
        choices = np.where(rng.random(count) < 0.5, len(parents), min(len(parents), 2))
        picked = (rng.random(count) * choices).astype(np.int64)
        if not len(pool.leaders):
            radii = self._widest * 30 ** (0.2 - 1.2 * rng.random(count))
            return self._mutator.children(parents[picked], radii)
        radii = pool.nearest * (1 - 0.2 * rng.random(count) ** 2)
        if self.rounds <= _ROUNDS_FOR_ALTERNATIVES:
            farthest = min(pool.bar, max(2 * pool.distances[-1], 2.0))
            farther = (picked == 0) | (rng.random(count) < 0.3)
            radii[farther] *= (farthest / pool.nearest) ** rng.random(farther.sum())
        return self._mutator.children(parents[picked], radii)

    def _follow(self, profile: Profile, reply: Reply, rows: int) -> None:
        """Suggest what a full profile says is best."""
        grid, order = self._grid, self._pool.order
        if (profile.base == grid.source).all():
            self._mutator.favour(profile, reply.margins)
            self._least_margin = _ROUNDING * abs(reply.margins[0])
        profile = dataclasses.replace(profile, radius=self._radius)
        contrasts = [reply.margins]
        if reply.scores is not None and reply.scores.shape[1] > 2:
            contrasts = profile.smooth_margins(reply.scores, self._oracle.wanted_classes())
        count = max(min(rows // 12, 64) // len(contrasts), 2)
        for margins in contrasts:
            self.suggest(profile.suggestions(margins, order, count))
            slopes = profile.slopes(margins)
            slopes[np.argsort(-np.abs(slopes))[order:]] = 0
            self.suggest(guesses.uphill(grid, profile.base, slopes, profile.radius, count // 2))

    def _follow_surrogate(self, rows: int) -> None:
        """With only labels, a fitted line gives the margins, and scattered points improve it."""
        grid, base, radius = self._grid, self._pool.leaders[0], self._pool.nearest
        profile = full_profile(grid, base, radius, 24 * min(grid.dim, 100), self._rng)
        if (margins := self._surrogate.margins(profile)) is not None:
            self._follow(profile, Reply(margins > 0, margins, None), rows)
        self.suggest(guesses.scattered(grid, base, radius, rows // 3, self._rng))
