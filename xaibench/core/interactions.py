"""From Shapley interaction values to a polynomial in the offsets, and on to its best clusters."""

import heapq
import itertools
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from xaibench.core.alignment import best_aligned
from xaibench.core.arrays import Clusters, Floats, as_floats
from xaibench.core.errors import InvalidAnswer

Term: TypeAlias = tuple[int, ...]
Interactions: TypeAlias = Mapping[Term, float]

# A tuple stands for all of its subsets too, and they double with each feature.
MAX_TERM_SIZE = 12
# The search goes on while a cluster among this many times k of the best has untried neighbours.
_BREADTH = 4


class Polynomial:
    """g(u) = Σ a_T · Π_{i in T} uᵢ, from the coefficient a_T of each tuple of features T."""

    def __init__(self, coefficients: Mapping[Term, float], dim: int) -> None:
        self.dim = dim
        self.slopes = np.array([coefficients.get((feature,), 0.0) for feature in range(dim)])
        terms = sorted((term for term, value in coefficients.items() if value), key=len)
        groups = [list(group) for _, group in itertools.groupby(terms, len)]
        self._by_size = [
            (np.array(group), np.array([coefficients[term] for term in group])) for group in groups
        ]

    def highest(self, distance: float, k: int, max_order: int) -> Clusters:
        """The k clusters whose rays reach the highest values at that distance, highest first.

        This is exact for a linear g. Otherwise it is a best-first search that changes one feature
        at a time, from the best clusters of the slopes and of the strongest terms.
        """
        if not self._by_size:
            return np.zeros((0, self.dim), dtype=np.int8)
        aligned = best_aligned(self.slopes, k, max_order)
        if self._by_size[-1][0].shape[1] == 1:
            return aligned
        width = _BREADTH * k
        heights = {
            start.tobytes(): float(self._around(start, distance)[start[0] + 1, 0])
            for start in [*aligned, *self._strongest_terms(k, max_order)]
        }
        expanded: set[bytes] = set()
        while True:
            leaders = heapq.nlargest(width, heights, key=heights.__getitem__)
            key = next((key for key in leaders if key not in expanded), None)
            if key is None:
                return np.array([np.frombuffer(key, dtype=np.int8) for key in leaders[:k]])
            expanded.add(key)
            heights = {key: heights[key] for key in leaders}
            cluster = np.frombuffer(key, dtype=np.int8)
            for neighbour, height in self._neighbours(cluster, distance, width, max_order):
                heights.setdefault(neighbour.tobytes(), height)

    def _neighbours(
        self, cluster: Clusters, distance: float, count: int, max_order: int
    ) -> Iterator[tuple[Clusters, float]]:
        """The highest clusters that differ in one feature, with their heights.

        A cluster at the limit on the order cannot add a feature, so it swaps one for another.
        """
        around = self._around(cluster, distance)
        around[cluster + 1, np.arange(self.dim)] = -np.inf
        if np.count_nonzero(cluster) == max_order < self.dim:
            around[:, cluster == 0] = -np.inf
            for feature in np.flatnonzero(cluster):
                smaller = cluster.copy()
                smaller[feature] = 0
                yield from self._neighbours(smaller, distance, count, max_order)
        for place in np.argsort(-around, axis=None, kind="stable")[:count].tolist():
            state, feature = divmod(place, self.dim)
            if around[state, feature] > -np.inf:
                neighbour = cluster.copy()
                neighbour[feature] = state - 1
                yield neighbour, float(around[state, feature])

    def _strongest_terms(self, count: int, max_order: int) -> list[Clusters]:
        """Clusters that move only the features of one strong term, in ways that raise it."""
        starts = []
        for features, coefficients in self._by_size:
            if features.shape[1] > max_order:
                break
            for term in np.argsort(-np.abs(coefficients), kind="stable")[:count]:
                patterns = itertools.product((1, -1), repeat=features.shape[1])
                raising = (signs for signs in patterns if coefficients[term] * np.prod(signs) > 0)
                for signs in itertools.islice(raising, count):
                    start = np.zeros(self.dim, dtype=np.int8)
                    start[features[term]] = signs
                    starts.append(start)
        return starts

    def _around(self, cluster: Clusters, distance: float) -> Floats:
        """g at that distance after setting each feature (columns) to −1, 0 or +1 (rows)."""
        signs = np.array([[-1], [0], [1]])
        orders = np.count_nonzero(cluster) - np.abs(cluster) + np.abs(signs)
        steps = distance / np.sqrt(np.maximum(orders, 1))
        heights: Floats = np.where(orders > 0, 0.0, -np.inf)
        for features, coefficients in self._by_size:
            factors = cluster[features]
            size = features.shape[1]
            # g is linear in each feature, so its derivative gives the change exactly.
            derivative = np.zeros(self.dim)
            for column in range(size):
                others = np.delete(factors, column, axis=1).prod(axis=1)
                derivative += np.bincount(features[:, column], coefficients * others, self.dim)
            here = coefficients @ factors.prod(axis=1)
            heights += (here + (signs - cluster) * derivative) * steps**size
        return heights


def fit_polynomial(values: Mapping[Term, Floats], offsets: Floats) -> Polynomial:
    """The polynomial whose interaction values best match those given, one for each baseline.

    Against a baseline at offset u, the term a_W · u_W gives each subset T of W the Shapley
    interaction index (−1)^|T| · a_W · u_W / (|W| − |T| + 1). So the largest tuples are fitted
    first, by least squares over the baselines, and their part is taken out of their subsets.
    """
    indices: dict[Term, Floats] = {}
    for term, value in values.items():
        for subset in _subsets(term):
            indices[subset] = indices.get(subset, 0) + value / (len(term) - len(subset) + 1)

    coefficients: dict[Term, float] = {}
    for size, group in itertools.groupby(sorted(indices, key=len, reverse=True), len):
        terms = list(group)
        products = offsets.T[np.array(terms)].prod(axis=1)
        effects = (-1) ** size * np.array([indices[term] for term in terms])
        spread = (products**2).sum(axis=1)
        fitted = (effects * products).sum(axis=1) / np.where(spread > 0, spread, 1)
        if size > 1:
            fitted *= _reliability(effects, products, fitted)
        for term, coefficient, product in zip(terms, fitted.tolist(), products, strict=True):
            coefficients[term] = coefficient
            for subset in _subsets(term)[:-1] if coefficient else ():
                share = (-1) ** len(subset) / (size - len(subset) + 1)
                indices[subset] = indices[subset] - share * coefficient * product
    return Polynomial(coefficients, offsets.shape[1])


def _reliability(effects: Floats, products: Floats, fitted: Floats) -> float:
    """The share of a fit that is not noise, judged by how well the baselines agree with it.

    Exact values, and a lone baseline, leave no residual and get 1.
    """
    squares = products**2
    spread = squares.sum(axis=1, keepdims=True)
    others = spread - squares
    # A baseline pulls the fit towards itself, so its residual is weighed against the others alone.
    weights = np.divide(squares, others, out=np.zeros_like(others), where=others > 1e-12 * spread)
    noise = float((weights * (effects - fitted[:, None] * products) ** 2).sum())
    explained = float(fitted**2 @ spread[:, 0])
    return 1 - noise / explained if explained > noise else 0.0


def _subsets(term: Term) -> list[Term]:
    """The non-empty subsets, ending with the term itself."""
    sizes = range(1, len(term) + 1)
    return [subset for size in sizes for subset in itertools.combinations(term, size)]


def as_interactions(
    values: Interactions | Sequence[Interactions], baselines: int, dim: int
) -> dict[Term, Floats]:
    """Check a caller's mappings, and gather each sorted tuple's values across the baselines."""
    mappings = values if isinstance(values, Sequence) else [values]
    if not all(isinstance(mapping, Mapping) for mapping in mappings):
        raise InvalidAnswer(
            "Interaction values must be mappings such as {(0,): 0.2, (0, 3): -0.1}, in a list with "
            "one for each baseline. From shapiq's InteractionValues, pass .dict_values."
        )
    if len(mappings) != baselines:
        raise InvalidAnswer(
            f"Give one mapping of interaction values for each baseline, not {len(mappings)} for "
            f"{baselines}."
        )
    keys = dict.fromkeys(itertools.chain.from_iterable(mappings))
    terms = {key: _as_term(key, dim) for key in keys}
    gathered = {term: np.zeros(baselines) for term in terms.values()}
    for column, mapping in enumerate(mappings):
        given = as_floats(list(mapping.values()), "Interaction values", InvalidAnswer)
        if given.ndim != 1 or not np.isfinite(given).all():
            raise InvalidAnswer("Each interaction value must be one finite number, for class 1.")
        if len({terms[key] for key in mapping}) < len(mapping):
            raise InvalidAnswer("Give each interaction once: (0, 1) and (1, 0) are the same pair.")
        for key, value in zip(mapping, given, strict=True):
            gathered[terms[key]][column] = value
    # The empty tuple holds the baseline's own output, which moves no cluster ahead of another.
    return {term: column for term, column in gathered.items() if term and column.any()}


def _as_term(key: object, dim: int) -> Term:
    if not (
        isinstance(key, tuple)
        and all(
            isinstance(feature, numbers.Integral) and 0 <= int(feature) < dim for feature in key
        )
        and len(set(key)) == len(key) <= MAX_TERM_SIZE
    ):
        raise InvalidAnswer(
            f"An interaction must be a tuple of at most {MAX_TERM_SIZE} distinct features from 0 "
            f"to {dim - 1}, such as (0,) or (0, 1), not {key!r}."
        )
    return tuple(sorted(map(int, key)))
