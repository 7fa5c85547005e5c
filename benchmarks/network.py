"""The network code against its own predictions, its baselines and other methods.

    python benchmarks/network.py CORPUS [SECTION...]

CORPUS/regression holds CSV tables whose last column is the target. Every size is that of a
stream that was decoded again.
"""

import argparse
import lzma
import math
import time
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.stats import norm
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

import mixcode
from mixcode.cli.lab.regression.data import read_regression
from mixcode.models import BayesLinear, Network
from mixcode.models.regression.planning.objective.lengths import Column, noise_nats
from mixcode.models.regression.planning.search.descent import Candidate, Workspace
from mixcode.models.regression.planning.survey import choose_scaling
from mixcode.models.regression.v1.message import target_distribution

KEYS = 256
SPLITS = 5
PLAIN_NOISE = {"heavy_tails": False, "varying_noise": False}
LENGTH_BOUNDS = {
    "auto_mpg": 2790,
    "co2": 14500,
    "concrete": 11850,
    "diabetes": 3515,
    "motorcycle": 1400,
}


@dataclass
class Case:
    name: str
    inputs: np.ndarray
    targets: np.ndarray  # whole steps of the accuracy
    text: bytes = b""

    @cached_property
    def fitted(self):
        return Network(self.inputs).fit(self.targets)

    def real_bits(self, model, reader=None):
        bits = mixcode.encode(self.targets, model)
        decoded = mixcode.decode(bits, reader or Network(self.inputs), len(self.targets))
        if not np.array_equal(decoded, self.targets):
            raise SystemExit(f"{self.name} did not decode")
        return len(bits)

    def ideal_bits(self, model):
        return mixcode.measure(self.targets, model).ideal_bits


def table(path):
    data = read_regression(path, path.read_text().split("\n")[0].split(",")[-1])
    text = "".join(f"{data.recipe.spell(step)}\n" for step in data.steps.tolist())
    return Case(path.stem, data.inputs, data.steps, text.encode())


def teacher(hidden, rows, draw=0):
    rng = np.random.default_rng([hidden, rows, draw])
    inputs = rng.normal(size=(rows, 4))
    inner = np.array([[1.5, -1, 0, 0], [0, 1, 1.5, 0], [-1, 0, 1, 0]])
    units = np.tanh(inputs @ inner.T + [0.5, -0.5, 1]) * [1, -0.8, 0.6]
    targets = units[:, :hidden].sum(axis=1) + 0.1 * rng.normal(size=rows)
    return Case(f"teacher {hidden}, n = {rows}", inputs, np.rint(targets * 100))


def dense_teacher(hidden, rows, columns):
    rng = np.random.default_rng([hidden, rows, columns])
    inputs = rng.normal(size=(rows, columns))
    sums = 0.6 * inputs @ rng.normal(size=(columns, hidden)) + 0.5 * rng.normal(size=hidden)
    targets = np.tanh(sums) @ rng.choice([-1, 1], hidden) + 0.1 * rng.normal(size=rows)
    return Case(f"dense teacher of {hidden} units", inputs, np.rint(targets * 100))


def friedman(rows, columns):
    rng = np.random.default_rng([rows, columns])
    x = rng.random((columns, rows))
    signal = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return Case("Friedman 1", x.T, np.rint((signal + rng.normal(size=rows)) * 100))


def show(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def float_bits(case, dtype):
    """The ideal length with the same structure, but the live weights sent as raw floats."""
    fitted, scaling = case.fitted, choose_scaling(case.targets.astype(np.int64))
    nets = {"mean": fitted.hypothesis.mean, "scale": fitted.hypothesis.scale}
    nets = {
        role: replace(net, weights=net.weights.astype(dtype).astype(float))
        for role, net in nets.items()
        if net
    }
    distribution = target_distribution(replace(fitted.hypothesis, **nets), fitted.design)
    data = mixcode.measure(case.targets - scaling.origin, distribution).ideal_bits
    # Floats need no priors and no accuracies.
    side = mixcode.measure(case.targets, fitted).parts["structure"] + scaling.bits
    side += (noise_nats(fitted.hypothesis.noise) - math.log(4)) / math.log(2)
    return side + data + sum(net.live.sum() for net in nets.values()) * np.finfo(dtype).bits


def gradient_error(case):
    """The gradient's distance from central differences over its norm, away from the minimum."""
    fitted, steps = case.fitted, case.targets.astype(np.int64)
    column = Column(fitted.design, steps)
    loss = column.mean_loss(fitted.hypothesis)
    net = fitted.hypothesis.mean
    weights = net.weights[net.live] + 0.02
    candidate = Candidate(Workspace(column.rows, False), net.with_live_weights(weights), loss)

    def nats(moved):
        return candidate.with_weights(moved).nats

    moves = 1e-6 * np.eye(len(weights))
    numeric = np.array([nats(weights + move) - nats(weights - move) for move in moves]) / 2e-6
    return np.linalg.norm(numeric - candidate.gradient) / np.linalg.norm(numeric)


def message_checks(case):
    """A row of figures, and by name each check's (measured, least allowed, most allowed)."""
    fitted, expected = case.fitted, case.fitted.expected_bits
    plain = [mixcode.measure(case.targets, fitted.rounded(key, plain=True)) for key in range(KEYS)]
    ideals = np.array([ledger.ideal_bits for ledger in plain])
    mean, sd = ideals.mean(), ideals.std(ddof=1)
    worst = int(ideals.argmax())
    longest = case.real_bits(fitted.rounded(worst, plain=True), Network(case.inputs, key=worst))
    tuned, real = case.ideal_bits(fitted), case.real_bits(fitted)
    worst_tuned = max(case.ideal_bits(fitted.rounded(key)) for key in range(16))
    leeway = 0.5 + 4 * sd / math.sqrt(KEYS)
    checks = {
        "Mean plain length − L_E": (mean - expected, -leeway, leeway),
        "Longest plain message − L_E": (longest - expected, -math.inf, 8 * sd + 16),
        "Tuned length − L_E, worst of 16 keys": (worst_tuned - expected, -math.inf, 6),
        "Whole bytes − ideal length": (8 * math.ceil(real / 8) - tuned, -8, 16),
        "Taylor − propagation": (fitted.taylor_bits - expected, -1, 1),
        "Gradient's relative error": (gradient_error(case), -math.inf, 1e-5),
        "Tuned − float16": (tuned - float_bits(case, np.float16), -math.inf, 0),
        "Tuned − float32": (tuned - float_bits(case, np.float32), -math.inf, 0),
    }
    if case.name in LENGTH_BOUNDS:
        checks["L_E − its bound"] = (expected - LENGTH_BOUNDS[case.name], -math.inf, 0)
    size = next(size for size in fitted.sizes if size.hidden == fitted.hidden)
    row = [case.name, size.hidden, size.weights, size.noise, f"{expected:.1f}"]
    return [*row, f"{mean:.1f} ± {sd:.1f}", real], checks


def lengths(tables):
    cases = [teacher(hidden, rows) for hidden in (0, 1, 3) for rows in (100, 1000, 10000)] + tables
    rows, checks = zip(*map(message_checks, cases), strict=True)
    show(["Data", "Units", "Weights", "Noise", "L_E", "Plain", "Message"], rows)
    summary = []
    for name in dict.fromkeys(name for check in checks for name in check):
        values, lows, highs = np.array([check[name] for check in checks if name in check]).T
        held = np.count_nonzero((lows <= values) & (values <= highs))
        summary.append(
            [name, f"{values.min():.3g} to {values.max():.3g}", f"{held} of {len(values)}"]
        )
    show(["Check", "Measured", "Within bound"], summary)


def checked_size(blob, decompress, original):
    if not np.array_equal(decompress(blob), original):
        raise SystemExit("a file did not decode")
    return len(blob)


def baseline_row(case):
    bare = case.inputs[:, :0]
    bits = [
        case.real_bits(Network(bare, **PLAIN_NOISE), Network(bare)),
        case.real_bits(Network(case.inputs, max_hidden=0, **PLAIN_NOISE)),
        float_bits(case, np.float16),
        case.real_bits(Network(case.inputs, **PLAIN_NOISE)),
        case.real_bits(case.fitted),
    ]
    steps = case.targets
    files = [
        checked_size(
            mixcode.compress_array(steps, case.fitted),
            lambda blob: mixcode.decompress_array(blob, model=Network(case.inputs)),
            steps,
        ),
        checked_size(
            lzma.compress(case.text, preset=9 | lzma.PRESET_EXTREME), lzma.decompress, case.text
        ),
        checked_size(mixcode.compress(case.text, level=9), mixcode.decompress, case.text),
        checked_size(mixcode.compress_array(steps), mixcode.decompress_array, steps),
    ]
    return [case.name, *(math.ceil(length / 8) for length in bits), *files]


def baselines(tables):
    messages = ["Constant", "Linear", "float16", "Gaussian network", "Network"]
    files = ["Network file", "xz -9e", "mixcode -9", "compress_array"]
    show(["Bytes", *messages, *files], map(baseline_row, tables))


def recovery(tables):
    def recovered(hidden, rows):
        return sum(teacher(hidden, rows, draw).fitted.hidden == hidden for draw in range(20))

    counts = [[h, *(recovered(h, rows) for rows in (100, 1000, 10000))] for h in (0, 1, 3)]
    show(["Teacher's units, recovered in 20 draws", "n = 100", "n = 1000", "n = 10000"], counts)


def gaussian_bits(targets, mean, scale):
    distance = np.abs(targets - mean)
    near, far = (norm.logsf((distance + edge) / scale) for edge in (-0.5, 0.5))
    return -np.mean(near + np.log1p(-np.exp(far - near))) / math.log(2)


def rival_bits(case, train, test, seed):
    """MLPRegressor's cost, with its σ fitted on the held-out rows, which favours it."""
    inputs = StandardScaler().fit(case.inputs[train]).transform(case.inputs)
    centre, spread = case.targets[train].mean(), case.targets[train].std()
    rival = MLPRegressor(
        early_stopping=True,
        n_iter_no_change=30,
        learning_rate_init=0.01,
        max_iter=2000,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore"):
        rival.fit(inputs[train], (case.targets[train] - centre) / spread)
    mean = rival.predict(inputs[test]) * spread + centre
    return gaussian_bits(case.targets[test], mean, np.mean((case.targets[test] - mean) ** 2) ** 0.5)


def held_out_costs(case, test):
    train = np.setdiff1d(np.arange(len(case.targets)), test)
    fitted = Network(case.inputs[train]).fit(case.targets[train])
    inputs, targets = case.inputs[test], case.targets[test]
    mean, std = fitted.predict(inputs)
    return [
        mixcode.measure(targets, fitted.distribution(inputs)).ideal_bits / len(test),
        gaussian_bits(targets, mean, std),
        gaussian_bits(targets, mean, np.mean((targets - mean) ** 2) ** 0.5),
        np.median([rival_bits(case, train, test, seed) for seed in range(3)]),
    ]


def held_out(tables):
    costs = {}
    for case in tables:
        folds = np.array_split(np.random.default_rng(0).permutation(len(case.targets)), SPLITS)
        costs[case.name] = np.mean([held_out_costs(case, fold) for fold in folds], axis=0)
    costs["mean"] = np.mean(list(costs.values()), axis=0)
    header = ["Bits a row", "Network", "Mean and std", "Mean alone", "MLPRegressor"]
    show(header, ([name, *(f"{cost:.3f}" for cost in row)] for name, row in costs.items()))


def mixture_row(case):
    model = BayesLinear(case.inputs)
    mixture = case.ideal_bits(model)
    gaps = np.array([case.ideal_bits(model.two_part(key)) for key in range(2000)]) - mixture
    x = model.design
    information = x @ x.T + np.eye(len(x)) / 4
    correlation = np.log(information.diagonal()).sum() - np.linalg.slogdet(information)[1]
    predicted = (math.log(math.pi * math.e / 6) * (len(x) + 1) + correlation) / 2 / math.log(2)
    real = [case.real_bits(code, code) for code in (model, model.two_part())]
    return [
        case.name,
        *(f"{bits:.2f}" for bits in (mixture, gaps.mean(), predicted, gaps.min())),
        *real,
    ]


def mixture(tables):
    header = ["Bits", "Mixture", "Mean gap", "Predicted gap", "Least gap"]
    show([*header, "Mixture's message", "Two-part message"], map(mixture_row, tables))


def time_row(case):
    start = time.perf_counter()
    fitted = Network(case.inputs).fit(case.targets)
    middle = time.perf_counter()
    bits = mixcode.encode(case.targets, fitted)
    encoded = time.perf_counter()
    mixcode.decode(bits, Network(case.inputs), len(case.targets))
    seconds = np.diff([start, middle, encoded, time.perf_counter()])
    shape = "{:,} × {}".format(*case.inputs.shape)
    return [case.name, shape, fitted.hidden, *(f"{value:.3f}" for value in seconds)]


def times(tables):
    for case in tables:
        time_row(case)  # loads the compiled code
    cases = [*tables, friedman(1000, 8), dense_teacher(20, 1000, 8)]
    cases += [friedman(20000, 9), dense_teacher(30, 20000, 9)]
    show(["Seconds", "Shape", "Units", "Fit", "Encode", "Decode"], map(time_row, cases))


def main():
    sections = {
        run.__name__: run for run in (lengths, recovery, baselines, held_out, mixture, times)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; default: all")
    arguments = parser.parse_args()
    tables = [table(path) for path in sorted(arguments.corpus.glob("regression/*.csv"))]
    if not tables or not set(arguments.sections) <= set(sections):
        parser.error("give a corpus with tables in regression/, and sections from --help")
    for name in arguments.sections or sections:
        sections[name](tables)


if __name__ == "__main__":
    main()
