"""`Learner` beside scikit-learn's classifiers refitted on doubling blocks, and beside `Network`.

    python benchmarks/learner.py [--labels CSV:COLUMN ...] [--values CSV:COLUMN ...] [--long]

The labels' rows are shuffled. Images are scikit-learn's digits and mlxtend's 5,000 of MNIST (LeCun,
Cortes and Burges). A peer's length is ideal, with its best smoothing, and ours is that of a decoded
message. The peers' time is that of both together, on one thread.
"""

import argparse
import statistics
import time
import warnings

import numpy as np
import pandas as pd
from mlxtend.data import mnist_data
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import mixcode
from mixcode.models import Learner, Network

MAX_ROWS = 5000
SMOOTHINGS = np.array([0.001, 0.01, 0.03, 0.1, 0.3])


def from_table(argument):
    """The other numeric columns are the inputs."""
    path, name = argument.rsplit(":", 1)
    frame = pd.read_csv(path).dropna(subset=name)
    inputs = frame.drop(columns=name).select_dtypes("number")
    return name, inputs.fillna(inputs.median()).fillna(0).to_numpy(float), frame[name].to_numpy()


def shuffled(inputs, labels):
    order = np.random.default_rng(0).permutation(len(labels))[:MAX_ROWS]
    return inputs[order], np.unique(labels[order], return_inverse=True)[1]


def refitted(make, inputs, labels):
    classes, chances, start = labels.max() + 1, np.full(len(labels), 1 / (labels.max() + 1)), 8
    while start < len(labels):
        if len(set(labels[:start])) > 1:
            fitted, block = make().fit(inputs[:start], labels[:start]), slice(start, 2 * start)
            rows = np.zeros((len(labels[block]), classes))
            rows[:, fitted.classes_] = fitted.predict_proba(inputs[block])
            chances[block] = rows[np.arange(len(rows)), labels[block]]
        start *= 2
    return -np.log2(np.outer(1 - SMOOTHINGS, chances) + SMOOTHINGS[:, None] / classes).sum(1).max()


def peers(inputs, labels, image):
    scaled = inputs / inputs.max() if image else StandardScaler().fit_transform(inputs)
    makers = LogisticRegression, lambda: MLPClassifier(random_state=0)
    began, bits = time.perf_counter(), min(refitted(make, scaled, labels) for make in makers)
    return bits, time.perf_counter() - began


def ours(targets, make):
    """Bits, and the seconds to write and to read."""
    began, bits = time.perf_counter(), mixcode.encode(targets, make())
    middle = time.perf_counter()
    if not np.array_equal(mixcode.decode(bits, make(), len(targets)), targets):
        raise SystemExit("a message did not decode")
    return len(bits), middle - began, time.perf_counter() - middle


def compare_labels(cases, image):
    ratios = []
    for name, *data in cases:
        inputs, labels = shuffled(*data)
        bits, seconds, _ = ours(labels, lambda x=inputs, y=labels: Learner(x, classes=y.max() + 1))
        theirs, their_seconds = peers(inputs, labels, image)
        ratios.append(bits / theirs)
        print(
            f"| {name} | {bits:,} | {ratios[-1]:.3f} | {seconds / their_seconds:.2f} |", flush=True
        )
    print(f"| Mean | | {statistics.geometric_mean(ratios):.3f} | |")


def compare_values(cases):
    ratios = []
    for name, inputs, values in cases:
        inputs, values = inputs[:MAX_ROWS], values[:MAX_ROWS]
        places = next((n for n in range(6) if np.allclose(values, values.round(n), 0, 1e-9)), 6)
        steps = np.rint(values * 10**places).astype(np.int64)
        bits = ours(steps, lambda x=inputs: Learner(x, 1))[0]
        ratios.append(bits / ours(steps, lambda x=inputs: Network(x))[0])
        print(f"| {name} | {bits:,} | {ratios[-1]:.3f} | |", flush=True)
    print(f"| Mean | | {statistics.geometric_mean(ratios):.3f} | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--labels", nargs="*", default=[], type=from_table)
    parser.add_argument("--values", nargs="*", default=[], type=from_table)
    parser.add_argument("--long", action="store_true", help="time 60,000 rows of 784 inputs")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # of the peers' convergence
    threadpool_limits(1)
    ours([0, 1], lambda: Learner([0, 1], classes=2))
    if options.long:
        inputs, labels = (np.concatenate([each] * 12) for each in shuffled(*mnist_data()))
        return print(
            "{:,} bits in {:.0f} and {:.0f} s".format(
                *ours(labels, lambda: Learner(inputs, classes=10))
            )
        )
    print("| Data | Bits | Over the peer's | Time over the peers' |\n" + "| --- " * 4 + "|")
    compare_labels([("digits", *load_digits(return_X_y=True)), ("MNIST", *mnist_data())], True)
    tables = [
        (load.__name__[5:], *load(return_X_y=True)) for load in (load_breast_cancer, load_wine)
    ]
    compare_labels(tables + options.labels, False)
    if options.values:
        compare_values(options.values)


if __name__ == "__main__":
    main()
