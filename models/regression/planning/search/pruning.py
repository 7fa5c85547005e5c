"""Dropping the weights and units that cost more than they save."""

import math
from dataclasses import replace

import numpy as np

from mixcode.models.regression.planning.search.descent import Candidate, descend
from mixcode.models.regression.v1.perceptron import INNER, Floats

_REFIT_ROUNDS = 3
_LOOK_AHEAD = 5.0  # nats; the first drops from a full mask cost more than the later ones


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
