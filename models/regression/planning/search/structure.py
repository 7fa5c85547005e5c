"""Adding units and weights, and dropping those that cost more than they save."""

import math
from dataclasses import replace

import numpy as np

from mixcode.models.regression.planning.search.descent import Candidate, descend
from mixcode.models.regression.v1.perceptron import INNER, Floats, Perceptron

_DRAWS = 128
_SAMPLE_ROWS = 4096  # enough to rank the draws
MAX_REGROWN = 160  # keeps the Hessian small when there are many inputs
_REFIT_ROUNDS = 3
_LOOK_AHEAD = 5.0  # nats; the first drops from a full mask cost more than the later ones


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


def pin(weights: Floats, covariance: Floats, index: int, value: float) -> None:
    """Fix one weight at a value and move the others to make up for it, in place."""
    column = covariance[index] / covariance[index, index]
    weights += column * (value - weights[index])
    covariance -= np.outer(column, covariance[index])
    weights[index] = value
    covariance[index] = covariance[:, index] = 0


def prune(candidate: Candidate, tolerance: float) -> Candidate:
    """Drop weights in batches, halving a batch that does not shorten the message."""
    limit = len(candidate.net.weights)
    while limit and (sequence := _pruning_sequence(candidate, limit)):
        while sequence:
            net = candidate.net.with_live_weights(sequence[-1])
            net = replace(net, live=(net.weights != 0) | ~net.optional)
            pruned = descend(replace(candidate, net=net), _REFIT_ROUNDS, tolerance)
            if pruned.nats < candidate.nats:
                candidate = pruned
                break
            limit = len(sequence) // 2
            del sequence[limit:]
    return candidate


def _pruning_sequence(candidate: Candidate, limit: int) -> list[Floats]:
    """The live weights after each of a run of drops that pay, by the quadratic model."""
    net = candidate.net
    weights, groups, free = net.weights[net.live], net.groups[net.live], net.optional[net.live]
    covariance, steps = candidate.covariance(), net.steps(candidate.loss.step)[net.live]
    round_off_nats = candidate.information[net.live] * steps**2 / 24
    savings = np.log(math.sqrt(2 * math.pi) * net.priors[net.live] / steps) + round_off_nats
    sizes, counts = np.bincount(net.groups, minlength=4), np.bincount(groups, minlength=4)
    units, columns = np.divmod(np.flatnonzero(net.live) - net.columns - net.hidden, net.columns)
    units[(groups != INNER) | (columns == 0)] = net.hidden  # all but the units' input weights
    inputs_left = np.bincount(units)  # a unit keeps one, or it would not count as a unit
    inputs_left[net.hidden] += 2
    sequence: list[Floats] = []
    totals = [0.0]
    while len(sequence) < limit:
        mask_savings = np.log((sizes - counts + 0.5) / np.maximum(counts - 0.5, 0.5))
        variances = covariance.diagonal()
        gains = savings + mask_savings[groups] - weights**2 / (2 * np.maximum(variances, 1e-300))
        gains[~free | (inputs_left[units] < 2) | (variances <= 0)] = -np.inf
        index = int(gains.argmax())
        if not totals[-1] + gains[index] > max(totals) - _LOOK_AHEAD:
            break
        totals.append(totals[-1] + float(gains[index]))
        pin(weights, covariance, index, 0.0)
        free[index] = False
        counts[groups[index]] -= 1
        inputs_left[units[index]] -= 1
        sequence.append(weights.copy())
    candidate.space.work += (len(sequence) + 10) * (15e3 + 2 * len(weights) ** 2)
    return sequence[: np.argmax(totals)]


def without_weakest_unit(candidate: Candidate) -> Candidate:
    """Drop the unit that the other output weights can best make up for."""
    net = candidate.net
    outer = np.flatnonzero(net.live[: net.columns + net.hidden])
    first = len(outer) - net.hidden
    covariance = np.linalg.inv(candidate.damped(1e-6)[: len(outer), : len(outer)])
    weights = net.weights[net.live]
    harm = weights[first : len(outer)] ** 2 / covariance.diagonal()[first:]
    unit = int(np.argmin(harm))
    pin(weights[: len(outer)], covariance, first + unit, 0.0)
    _, output, inner = net.split(np.arange(len(net.live)))
    kept = np.delete(np.arange(len(net.live)), [output[unit], *inner[unit]])
    return replace(candidate, net=net.with_live_weights(weights).picked(kept))
