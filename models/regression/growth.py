"""Adding units, and switching dropped weights on again."""

from dataclasses import replace

import numpy as np

from mixcode.models.regression.descent import AnyLoss, Trial
from mixcode.models.regression.perceptron import INNER, Floats

_CANDIDATES = 128
_SAMPLE_ROWS = 4096  # enough to rank the candidates
MAX_WOKEN = 160  # keeps the Hessian small when there are many inputs


def with_new_units(trial: Trial[AnyLoss], count: int, rng: np.random.Generator) -> Trial[AnyLoss]:
    """Add the random units that best explain what the present features leave unexplained."""
    net, rows = trial.net, trial.space.rows.values
    sample = rng.permutation(rows.shape[1])[:_SAMPLE_ROWS]
    x = rows[:, sample]
    curvature = trial.costs.curvature[sample] + 1e-12
    roots = np.sqrt(curvature)
    residual = -trial.costs.by_mean[sample] / roots
    candidates = _random_units(x, _promising_inputs(trial), rng)
    features = np.tanh(candidates @ x) * roots
    direct = x[net.live[: net.columns]]
    present = np.vstack([direct, trial.moments.units[:, sample]]) * roots
    gram = present @ present.T
    gram.flat[:: len(gram) + 1] += 1 + 1e-9 * gram.diagonal()
    features -= np.linalg.solve(gram, present @ features.T).T @ present
    for _ in range(count):
        norms = np.einsum("ij,ij->i", features, features) + 1
        best = int(np.argmax((features @ residual) ** 2 / norms))
        features -= np.outer(features @ features[best] / norms[best], features[best])
        net = net.with_unit(candidates[best])
    trial.space.work += _CANDIDATES * len(sample) * (6 + 2 * count)
    if not trial.net.hidden:
        net = replace(net, coarseness=1)
    return _with_solved_outputs(Trial(trial.space, net, trial.loss, sharp=True))


def _promising_inputs(trial: Trial[AnyLoss]) -> Floats:
    """Chances for the inputs of a sparse unit: half go to the inputs that are already in use."""
    direct, _, inner = trial.net.split(trial.net.live)
    used = (direct | inner.any(axis=0))[1:]
    chances: Floats = 1 / len(used) + used / max(used.sum(), 1)
    return chances / float(chances.sum())


def _random_units(x: Floats, chances: Floats, rng: np.random.Generator) -> Floats:
    """Units with one to a dozen inputs and varied steepness, each centred on some row."""
    inputs = len(chances)
    fan_in = rng.choice([1, 1, 2, 2, 3, 4, 8, 12], (_CANDIDATES, 1))
    ranks = (rng.exponential(size=(_CANDIDATES, inputs)) / chances).argsort().argsort()
    slopes = rng.normal(size=ranks.shape) * (ranks < fan_in)
    steepness = rng.choice([0.5, 1, 2, 4], (_CANDIDATES, 1))
    slopes *= steepness / np.linalg.norm(slopes, axis=1, keepdims=True)
    centres = x[1:, rng.integers(x.shape[1], size=_CANDIDATES)].T
    return np.column_stack([-(slopes * centres).sum(axis=1), slopes])


def _with_solved_outputs(trial: Trial[AnyLoss]) -> Trial[AnyLoss]:
    net = trial.net
    outer = np.count_nonzero(net.groups[net.live] != INNER)
    weights = net.weights[net.live]
    weights[:outer] -= np.linalg.solve(trial.damped(1e-5)[:outer, :outer], trial.gradient[:outer])
    return trial.with_net(net.with_live_weights(weights))


def woken(trial: Trial[AnyLoss], room: int = MAX_WOKEN) -> Trial[AnyLoss]:
    """Switch dropped weights on at 0: up to `room` of those that the targets pull hardest."""
    net = trial.net
    direct, output, inner = net.split(np.abs(trial.slopes[0]))
    per_output = inner / (np.abs(net.split(net.weights)[1])[:, None] + 1e-9)
    pull = np.concatenate([direct, output, per_output.ravel()])
    asleep = np.flatnonzero(~net.live)
    room = min(room, max(len(trial.moments.mean) // 2, 1))
    live = net.live.copy()
    live[asleep[np.argsort(-pull[asleep], kind="stable")[:room]]] = True
    return trial.with_net(replace(net, live=live))
