"""Slow, obvious references, written from the definitions. The fast code must agree with them."""

import heapq
import itertools
import math

import numpy as np


def cluster_of(offset):
    largest = max(abs(value) for value in offset)
    return tuple(
        0 if value == 0 or abs(value) < largest / 2 else 1 if value > 0 else -1 for value in offset
    )


def all_clusters(dim):
    return [cluster for cluster in itertools.product((-1, 0, 1), repeat=dim) if any(cluster)]


def norm(vector):
    return math.sqrt(sum(value * value for value in vector))


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


def steps_between(left, right):
    return sum(abs(int(a) - int(b)) for a, b in zip(left, right, strict=True))


def cost(family, space, cluster):
    """A cluster space's cost before it is shifted and scaled, from the drawn parameters."""
    if family == "coupled":
        signs = [cluster[feature] for feature in space.boundary.chain]
        return sum(
            space.boundary.tables[j, signs[j] + 1, signs[j + 1] + 1] for j in range(space.dim - 1)
        )
    funnels = zip(
        space.boundary.costs.centres,
        space.boundary.costs.weights,
        space.boundary.costs.floors,
        strict=True,
    )
    return min(
        floor
        + sum(w * abs(c - int(best)) for w, c, best in zip(weights, cluster, centre, strict=True))
        for centre, weights, floor in funnels
    )


def margin(family, space, row):
    """How far a row lies past the boundary."""
    offset = [(x - s) / unit for x, s, unit in zip(row, space.source, space.scale, strict=True)]
    if family == "plane":
        return dot(space.boundary.axis, offset) - space.boundary.threshold
    if family == "sphere":
        radius = math.sqrt(space.dim + space.boundary.eccentricity**2 - 2 / 3)
        moved = [
            u + space.boundary.eccentricity * a
            for u, a in zip(offset, space.boundary.axis, strict=True)
        ]
        return norm(moved) - radius
    excess = cost(family, space, cluster_of(offset)) - space.boundary.least_cost
    mean_excess = space.boundary.mean_cost - space.boundary.least_cost
    return norm(offset) - math.sqrt(space.dim) * (0.3 + 0.7 * excess / mean_excess)


def flip_distances(space, clusters):
    """Bisect the model itself along each ray. The generated families flip once on a ray."""
    rays = np.array([np.array(cluster) / norm(cluster) for cluster in np.array(clusters).tolist()])

    def flips(distances):
        return space.predict(space.source + space.scale * rays * distances[:, None]) != space.label

    low, high = np.zeros(len(rays)), np.full(len(rays), float(space.max_distance))
    ever = flips(high)
    for _ in range(50):
        middle = (low + high) / 2
        flipped = flips(middle)
        low, high = np.where(flipped, low, middle), np.where(flipped, middle, high)
    return np.where(ever, high, np.inf)


def ranking_loss(key, answer):
    total = 0
    for i, wanted in enumerate(key):
        brackets = [(1 + abs(i - j)) * (1 + steps_between(wanted, c)) for j, c in enumerate(answer)]
        total += min(brackets) - 1
    return total / (len(key) * len(key[0]))


def least_loss(distance_of, answer, k=8):
    """The ranking loss under the best of all right keys, found by trying each one."""
    distances = sorted(d for d in distance_of.values() if math.isfinite(d))[:k]
    choices = [[c for c, d in distance_of.items() if math.isclose(d, t)] for t in distances]
    blank = (0,) * len(next(iter(distance_of)))
    padded = [*answer, *[blank] * k][: len(distances)]
    keys = (key for key in itertools.product(*choices) if len(set(key)) == len(key))
    return min(ranking_loss(key, padded) for key in keys)


class Waiting:
    """A heap entry that compares by priority alone, as the poster's do."""

    def __init__(self, priority, value):
        self.priority, self.value = priority, value

    def __lt__(self, other):
        return self.priority < other.priority


def neighbours(cluster):
    """Each cluster one step away, with its step: feature by feature, up and then down."""
    for feature, sign in enumerate(cluster):
        for step in (1, -1):
            if abs(sign + step) <= 1:
                yield (*cluster[:feature], sign + step, *cluster[feature + 1 :]), step


def published_radius(space, cluster):
    weights = space.weights.tolist()
    steps = [abs(c - best) for c, best in zip(cluster, space.planted.tolist(), strict=True)]
    return 30 + dot(weights, steps) * (30 / (max(weights) / 10))


def published_key(space, k=8):
    key, pushed = [], set()
    heap = [Waiting(30, tuple(space.planted.tolist()))]
    while heap and len(key) < k:
        cluster = heapq.heappop(heap).value
        if cluster in key:
            continue
        key.append(cluster)
        for neighbour, step in neighbours(cluster):
            if any(neighbour) and neighbour not in pushed:
                pushed.add(neighbour)
                radius = published_radius(space, neighbour)
                heapq.heappush(heap, Waiting(radius if step == 1 else 2 * radius, neighbour))
    return key


def exact_norm(point):
    """The sum is rounded once, so the order of the features cannot break a tie."""
    return math.sqrt(math.fsum(value * value for value in point))


def published_precursors(space, wanted, directions):
    """Published DFEST's uniform search: the points that it keeps, and its number of queries."""
    points, queries = [], 0
    while len(points) < wanted:
        direction = next(directions)
        for j in (1, 2, 3):
            point = [float(sign) * 25 * space.dim * j for sign in direction]
            queries += 1
            if space.predict(point)[0]:
                points.append(point)
                break
    return points, queries


def published_cluster_search(space, precursors, wanted):
    """Its cluster search: every (cluster, distance) recorded, nearest first, and the queries."""
    heap, recorded, queries = [], {}, 0
    for point in precursors:
        heapq.heappush(heap, Waiting(exact_norm(point), point))
    while heap and len(recorded) < wanted:
        popped = heapq.heappop(heap)
        point = last_flip = popped.value
        queries += 1
        if not space.predict(point)[0] or (cluster := cluster_of(point)) in recorded:
            continue
        for s in range(1, 100):
            nearer = [(1 - s / 100) * value for value in point]
            queries += 1
            if not space.predict(nearer)[0]:
                break
            last_flip = nearer
        recorded[cluster] = exact_norm(last_flip)
        r = popped.priority if last_flip is point else recorded[cluster]
        for neighbour, _ in neighbours(cluster):
            placed = np.array(neighbour) * r / math.sqrt(space.dim)
            heapq.heappush(heap, Waiting(r, placed))
    return sorted(recorded.items(), key=lambda entry: entry[1]), queries
