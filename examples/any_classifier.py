"""The prequential code of any scikit-learn classifier, refitted on doubling blocks.

The decoder repeats the fits, so they must be seeded and run on the same machine and libraries.
Checked mode says so if they differ.
"""

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier

import mixcode
from mixcode.models import Blend, Categorical, Uniform


def blocks(classifier, inputs, labels, classes):
    """Each block of rows and its distribution. Only the labels before a block are looked at."""
    start = 0
    while start < len(inputs):
        block, model = slice(start, max(2 * start, 4)), Uniform(classes)
        if len(set(labels[:start])) > 1:
            fitted = clone(classifier).fit(inputs[:start], labels[:start])
            chances = fitted.predict_proba(inputs[block]) @ np.eye(classes)[fitted.classes_]
            model = Blend([Categorical(chances), model], [start, 2])  # a forest gives zeros
        yield block, model
        start = block.stop


def compress(classifier, inputs, labels, classes):
    encoder = mixcode.Encoder(checked=True)
    for block, model in blocks(classifier, inputs, labels, classes):
        encoder.write(labels[block], model)
    return encoder.finish()


def decompress(classifier, inputs, bits, classes):
    decoder, labels = mixcode.Decoder(bits, checked=True), np.zeros(len(inputs), int)
    for block, model in blocks(classifier, inputs, labels, classes):
        labels[block] = decoder.read(model, len(labels[block]))
    return labels


if __name__ == "__main__":
    inputs, labels = load_wine(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))
    inputs, labels = inputs[order], labels[order]
    forest = RandomForestClassifier(30, random_state=0)

    bits, uniform = compress(forest, inputs, labels, 3), len(labels) * np.log2(3)
    assert np.array_equal(decompress(forest, inputs, bits, 3), labels)
    assert len(bits) < 0.8 * uniform
    print(f"{len(bits)} bits with their checks, where the uniform code takes {uniform:.0f}")
