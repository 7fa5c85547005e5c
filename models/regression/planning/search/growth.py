"""Adding units, and switching dropped weights on again."""

from dataclasses import replace

import numpy as np

from mixcode.models.regression.planning.search.descent import Candidate
from mixcode.models.regression.v1.perceptron import INNER, Floats, Perceptron

_DRAWS = 128
_SAMPLE_ROWS = 4096  # enough to rank the draws
MAX_REGROWN = 160  # keeps the Hessian small when there are many inputs


def with_new_units(candidate: Candidate, count: int, rng: np.random.Generator) -> Candidate:
    """Add the random units that best explain what the present features leave unexplained."""
    net, rows = candidate.net, candidate.space.rows.values
    sample = rng.permutation(rows.shape[1])[:_SAMPLE_ROWS]
    x = rows[:, sample]
    roots = np.sqrt(candidate.costs.curvature[sample] + 1e-12)
    residual = -candidate.costs.by_mean[sample] / roots
    drawn = _random_units(net, x, rng)
    features = np.tanh(drawn @ x) * roots
    direct = x[net.live[: net.columns]]
    present = np.vstack([direct, candidate.moments.units[:, sample]]) * roots
    gram = present @ present.T
    gram.flat[:: len(gram) + 1] += 1 + 1e-9 * gram.diagonal()
    features -= np.linalg.solve(gram, present @ features.T).T @ present
    for _ in range(count):
        norms = np.einsum("ij,ij->i", features, features) + 1
        best = int(np.argmax((features @ residual) ** 2 / norms))
        features -= np.outer(features @ features[best] / norms[best], features[best])
        net = _with_unit(net, drawn[best])
    candidate.space.work += _DRAWS * len(sample) * (6 + 2 * count)
    if not candidate.net.hidden:
        net = replace(net, inner_shift=1)
    return _with_solved_outputs(replace(candidate, net=net, unrounded=True))


def _random_units(net: Perceptron, x: Floats, rng: np.random.Generator) -> Floats:
    """Units with one to a dozen inputs and varied steepness, each centred on some row."""
    direct, _, inner = net.split(net.live)
    used = (direct | inner.any(axis=0))[1:]
    chances = 1 / len(used) + used / max(used.sum(), 1)  # half go to the inputs in use
    fan_in = rng.choice([1, 1, 2, 2, 3, 4, 8, 12], (_DRAWS, 1))
    ranks = (rng.exponential(size=(_DRAWS, len(used))) / chances).argsort().argsort()
    slopes = rng.normal(size=ranks.shape) * (ranks < fan_in)
    steepness = rng.choice([0.5, 1, 2, 4], (_DRAWS, 1))
    slopes *= steepness / np.linalg.norm(slopes, axis=1, keepdims=True)
    centres = x[1:, rng.integers(x.shape[1], size=_DRAWS)].T
    return np.column_stack([-(slopes * centres).sum(axis=1), slopes])


def _with_solved_outputs(candidate: Candidate) -> Candidate:
    net = candidate.net
    outer = np.count_nonzero(net.groups[net.live] != INNER)
    weights = net.weights[net.live]
    hessian = candidate.damped(1e-5)[:outer, :outer]
    weights[:outer] -= np.linalg.solve(hessian, candidate.gradient[:outer])
    return candidate.with_weights(weights)


def regrown(candidate: Candidate, room: int = MAX_REGROWN) -> Candidate:
    """Switch dropped weights on at 0: up to `room` of those that the targets pull hardest."""
    net, pull = candidate.net, np.abs(candidate.slopes[0])
    net.split(pull)[2][:] /= np.abs(net.split(net.weights)[1])[:, None] + 1e-9  # W's, for a v of 1
    live, pruned = net.live.copy(), np.flatnonzero(~net.live)
    room = min(room, max(len(candidate.moments.mean) // 2, 1))
    live[pruned[np.argsort(-pull[pruned], kind="stable")[:room]]] = True
    return replace(candidate, net=replace(net, live=live))


def _with_unit(net: Perceptron, inner: Floats) -> Perceptron:
    """One more unit, whose output weight is still 0."""
    at = net.columns + net.hidden
    weights = np.concatenate([net.weights[:at], [0.0], net.weights[at:], inner])
    live = np.concatenate([net.live[:at], [True], net.live[at:], inner != 0])
    return replace(net, weights=weights, live=live)
