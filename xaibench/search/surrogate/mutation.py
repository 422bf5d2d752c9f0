"""New rays, drawn as random changes to the best rays so far."""

from dataclasses import dataclass

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.search.surrogate.history import NO_MOVE

_DROP_CHANCE, _SECOND_CHANGE_CHANCE = 0.1, 0.3
# Below the limit on order, a new move is added this often, and otherwise replaces another.
_GROWTH_CHANCE = 0.7


@dataclass(frozen=True)
class Mutation:
    """Draws a parent ray and a move by their rank r, with a chance in proportion to 1 / (r + head).

    So the best are the likeliest, but none is ever ruled out. A larger head is more even.
    """

    parent_head: float
    move_head: float

    def __call__(
        self, parents: Integers, moves: Integers, count: int, rng: np.random.Generator
    ) -> Integers:
        """About ``count`` rows of moves, with repeats. Both lists are given best first."""
        children = parents[_ranks(len(parents), self.parent_head, rng.random(count))]
        new_moves = moves[_ranks(len(moves), self.move_head, rng.random((count, 2)))]
        new_moves[rng.random(count) < _DROP_CHANCE, 0] = NO_MOVE
        changes = 1 + (rng.random(count) < _SECOND_CHANGE_CHANCE)
        _change(children, new_moves, changes, rng.random((count, 2, 2)))
        not_empty: Integers = children[children[:, 0] != NO_MOVE]
        return not_empty


def _ranks(size: int, head: float, draws: Floats) -> Integers:
    return (head * (1 + size / head) ** draws - head).astype(np.int64).clip(max=size - 1)


@kernel
def _change(rays: Integers, new_moves: Integers, changes: Integers, draws: Floats) -> None:
    """Put each ray's first ``changes`` new moves into it, and keep its moves in rising order."""
    width = rays.shape[1]
    for row in range(len(rays)):
        ray = rays[row]
        for change in range(changes[row]):
            move, order = new_moves[row, change], 0
            while order < width and ray[order] != NO_MOVE:
                order += 1
            place = int(draws[row, change, 0] * order)
            if move != NO_MOVE and order < width and draws[row, change, 1] < _GROWTH_CHANCE:
                place = order
            for other in range(order):
                if ray[other] // 2 == move // 2:
                    place = other
            while place > 0 and ray[place - 1] > move:
                ray[place] = ray[place - 1]
                place -= 1
            while place + 1 < width and ray[place + 1] < move:
                ray[place] = ray[place + 1]
                place += 1
            ray[place] = move
