"""Every built-in path, as small jobs on the public interface. The longest come first.

Machine code depends on types and never on sizes, so a job need only meet each type once.
tests/unlisted_paths.py fails if other inputs reach code that these do not.
"""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import mixcode
from mixcode import compiled, models
from mixcode.cli.lab.files.accounts import Account, weight_path
from mixcode.cli.lab.files.command import DEFAULT_MODELS
from mixcode.cli.lab.flips.command import compare_coins, summary
from mixcode.cli.precompile import inputs
from mixcode.cli.precompile.inputs import draws
from mixcode.entropy.meters import Meter
from mixcode.entropy.reader import new_reader
from mixcode.entropy.writer import message, new_writer
from mixcode.models.distributions.v1.base import Distribution
from mixcode.models.fast_bytes.v1.columns import Dialect, dealt
from mixcode.models.language.planning.plans import planned
from mixcode.models.language.v1.code import code_text
from mixcode.models.language.v1.llama import Llama
from mixcode.models.tables.model import TableModel
from mixcode.models.tensors.v1 import code_scaled
from mixcode.plugin import Copies
from mixcode.protocol.leaves import Strings, Wanted, gather_strings, number_rows, size_of

# Gives models whose parameters have a shape, and under which 0 and 1 can occur.
Family = Callable[[tuple[int, ...]], Iterable[Any]]

_FEW, _MANY = 4, 600  # symbols in a call
_BOUNDS = (None, None), (0.01, None), (3, None), (None, 0.01), (0.01, 0.01)  # absolute, relative


def _files(make: Callable[[], Iterable[bytes]], *levels: int) -> None:
    for level, data in itertools.product(levels, make()):
        mixcode.decompress(mixcode.compress(data, level))
        mixcode.measure(data, models.FileModel(level) if level else models.FastFileModel())


def _groups() -> None:
    """Sections, columns, matches and scaled tensors, which only some files have."""
    counter = b"\n".join(b"%d" % number for number in range(3000))
    _files(lambda: [counter], 0)
    mixcode.compress(inputs.calls(100_000), 0)
    data = np.frombuffer(bytearray(b"a,b\n"), np.uint8)
    code_scaled(channel := new_writer(), data, plain := lambda _: ((0, 0, 0, 0), None))
    code_scaled(new_reader(message(channel), None), data, plain)
    dealt(data, Dialect(ord(","), 2)).gather(data)


def _streams() -> None:
    """Repeats across blocks, and flushes."""
    data = inputs.text(300_000)
    for pieces in (data, data, b"a"), (data[:99], data[99:199], b"a"):
        compressor = mixcode.Compressor()
        flushed = [compressor.compress(each) + compressor.flush(end=False) for each in pieces]
        mixcode.decompress(b"".join(flushed) + compressor.flush())


def _references() -> None:
    old = inputs.text(5000)
    for new, level in itertools.product((old[::-1] + old, inputs.calls(5000)), (0, 6)):
        mixcode.decompress(mixcode.compress(new, level, given=old), given=old)
        mixcode.measure(new, models.FileModel().given(np.frombuffer(old, np.uint8)))
    earlier = draws(1 << 20, _MANY).astype(np.float32)
    later = earlier + draws(99, _MANY).astype(np.float32)
    mixcode.decompress_array(mixcode.compress_array(later, given=earlier), given=earlier)
    mixcode.measure(later, models.ArrayModel(), given=earlier)


def _tables() -> None:
    """Straight through the model, so that this needs no Arrow."""
    for level, count in itertools.product((0, 6), (100, 9000)):
        model, leaves = TableModel(level), inputs.leaves(count)
        channels, rows = [new_writer() for _ in leaves], np.empty(count, np.int64)
        parents, address = dict(model.write(leaves, channels)), rows.ctypes.data
        places, wanted = {number: place for place, number in enumerate(parents)}, []
        for number, own in parents.items():
            data = message(channels[number]).tobytes()
            wanted.append(Wanted(count, 8, address, address, data, [places[each] for each in own]))
        model.read(wanted, 1 << 30, 1 << 30, lambda *_: None)
    codes, offsets = np.zeros(0, np.int32), np.zeros(1, np.int64)
    gather_strings(Strings(offsets, np.zeros(0, np.uint8)), codes, size_of(offsets, codes))
    number_rows(codes)


def _language() -> None:
    """Straight through the code, so that this needs no tokenizer."""
    with tempfile.TemporaryDirectory() as folder:
        llama = Llama(inputs.write_checkpoint(Path(folder)))
        block = np.frombuffer(bytearray(b"ab" * 9), np.uint8)
        tokens = np.tile(np.array([0, 1], np.int32), 9)
        plan = planned(block, llama, Copies(), [], tokens, lambda _: None)[0]
        for channel in compiled(Meter(len(block))), new_writer():
            code_text(channel, block, llama, plan, models.ByteModel(9).code)
        code_text(new_reader(message(channel), None), block, llama, None, models.ByteModel(9).code)


def _byte_predictors() -> None:
    """A trained model's has the same types."""
    trained = mixcode.train([inputs.text(size) for size in range(60, 200)])
    mixcode.decompress(mixcode.compress(inputs.text(99), model=trained), trained)
    mixcode.measure(inputs.text(99), trained)
    engine, counts = models.BytePredictor(1), models.KT(alphabet=256)
    mixed = models.GeometricMixture([engine, counts])
    for model in engine, mixed, models.GeometricMixture([engine, _Plain(np.ones(256))]):
        _code(draws(256, _FEW), model)
        mixcode.decompress(mixcode.compress(inputs.text(99), model=model), model)
        _step(model)
    _code(draws(256, _FEW), models.GeometricMixture([counts, models.Uniform(256)]))
    mixed.weights(inputs.text(99))
    models.BytePredictor(like=inputs.text(5000))


def _arrays(level: int, *makers: Callable[[], Iterable[Any]]) -> None:
    model = models.ArrayModel if level else models.FastArrayModel
    for array in itertools.chain.from_iterable(make() for make in makers):
        for error, relative in _BOUNDS:
            bounds: dict[str, Any] = {"max_error": error, "relative_error": relative}
            mixcode.decompress_array(mixcode.compress_array(array, level=level, **bounds))
            mixcode.measure(array, model(**bounds))


def _code(symbols: Any, model: Any) -> None:
    """Through every channel."""
    mixcode.measure(symbols, model)
    for checked in False, True:
        encoder = mixcode.Encoder(checked)
        encoder.write(symbols, model)
        mixcode.Decoder(encoder.finish(), checked).read(model, np.shape(symbols))
    if isinstance(model, Distribution):
        stack = mixcode.Stack()
        stack.push(symbols, model)
        stack.pop(model, np.shape(symbols))


def _step(model: Any) -> None:
    """A predictor, a symbol at a time."""
    running = mixcode.start(model)
    running.predict()
    running.update(1)
    _code(1, model)


def _in_step(model: Any, checked: bool) -> None:
    encoder = mixcode.Encoder(checked, streams=_FEW)
    encoder.write(draws(2, _FEW), model)
    mixcode.Decoder(encoder.finish(), checked).read(model)


def _distributions(make: Family) -> None:
    for model in make(()):
        _step(model)
        _in_step(model, checked=False)
    for model, checked in itertools.product(make((_FEW,)), (False, True)):
        _in_step(model, checked)
    for count in _FEW, _MANY:
        for model in *make(()), *make((count,)):
            symbols = draws(2, count)
            _code(symbols, model)
            # Started, it goes the general way, as any call does that ends in an error.
            bits = mixcode.encode(symbols, mixcode.start(model))
            mixcode.decode(bits, mixcode.start(model), count)


def _located(family: Any, shape: tuple[int, ...]) -> Iterator[Any]:
    return (family(np.zeros(shape), np.ones(shape), accuracy) for accuracy in (1, 0.5))


def _simple(shape: tuple[int, ...]) -> Iterator[Any]:
    yield models.Coin(np.full(shape, 0.3))
    yield models.Uniform(np.full(shape, 3))


def _categorical(dtype: type, shape: tuple[int, ...]) -> Iterator[Any]:
    rows: Any = np.ones((*shape, 3), dtype)
    yield models.Categorical(rows)
    yield models.Categorical(logits=rows)
    yield models.Categorical(rows, offset=-1)
    yield models.Categorical(np.ones((2, 3), dtype), index=np.zeros(shape, np.int64))


def _blends(shape: tuple[int, ...]) -> Iterator[Any]:
    for family in models.Gaussian, models.Logistic:
        for component in _located(family, shape):
            yield models.Blend([component, component], np.ones((*shape, 2)))


def _codes(*names: str) -> None:
    flips = draws(2, _MANY)
    for model in map(mixcode.load_model, names):
        _code(flips, model)
        if getattr(model, "is_predictor", False):
            _step(model)
        for question in "posterior", "choice", "weights":
            if hasattr(model, question):
                getattr(model, question)(flips)
        if isinstance(model, models.NML):
            model.complexity(_MANY)


def _combinations() -> None:
    for accuracy in 1, 0.5:
        narrow, wide = (models.Gaussian(0, scale, accuracy) for scale in (1, 9))
        _code(draws(2, _MANY), models.Mixture([narrow, wide]))
    _code(draws(2, _MANY), models.Mixture([models.KT(alphabet=3), models.Uniform(3)]))
    _code(draws(2, _MANY), models.Blend([models.Gaussian(0, 1), models.Laplace(0, 9)], [9, 1]))
    for row in {"weights": [1, 2]}, {"logits": [1, 2]}:
        models.Blend([models.Categorical(**row), models.Uniform(3)], [9, 1])


class _Plain:
    """A plug-in that runs as Python, and so calls the channel's own machine code."""

    def __init__(self, prediction: Any) -> None:
        self.prediction = prediction

    def predict(self) -> Any:
        return self.prediction

    def update(self, symbol: int) -> None:
        pass


def _plain_predictors() -> None:
    for prediction in 0.3, [1, 2], np.ones(2), np.ones(2, np.float32), models.Gaussian(0, 1):
        _code(draws(2, _FEW), _Plain(prediction))


def _regression() -> None:
    table = draws(1000, 300, 2) / 250 - 2
    noise = (draws(99, 300) - 49) * (table[:, 1] + 2.2) ** 2 / 100
    targets = np.round(10 * np.tanh(3 * table[:, 0]) + noise, 1)
    targets[7] = 300  # an outlier, for heavy tails
    linear = models.BayesLinear(table, 0.1)
    networks = [
        models.Network(table, 0.1, max_hidden=2, heavy_tails=rich, varying_noise=rich).fit(targets)
        for rich in (True, False)
    ]
    for model in *networks, linear, linear.two_part():
        mixcode.measure(targets, model)
        mixcode.decompress_array(mixcode.compress_array(targets, model), model)
    for network in networks:
        network.predict(table)
        network.assess(targets, network.weights)


def _learners() -> None:
    table, labels = draws(1000, 9, 2), draws(3, 9)
    for model in models.Learner(table, classes=3), models.Learner(table, 1):
        mixcode.measure(labels, model)
        mixcode.decompress_array(mixcode.compress_array(labels, model), model)


def _mixlab() -> None:
    flips = draws(2, _MANY).astype(np.uint8)
    summary(flips, compare_coins(flips))
    for choice in DEFAULT_MODELS:
        Account(inputs.text(200), choice, 1)
        weight_path(inputs.text(200), choice)


_CODES = (
    ("mixture", "mixture:restart=10"),
    ("two-part", "two-part:restart=10"),
    ("switching", "geometric-mixture"),
    ("kt", "kt:alphabet=3", "kt:restart=10", "coin:theta=0.3", "nml", "nml:coins=0.3+0.8"),
    ("ctw", "best-tree"),
    ("markov:order=2", "markov:order=2,alphabet=3", "markov:order=2,restart=10"),
    ("programs:max_bits=10",),
)
_FAMILIES: dict[str, Family] = {
    "Gaussian": partial(_located, models.Gaussian),
    "Laplace": partial(_located, models.Laplace),
    "Logistic": partial(_located, models.Logistic),
    "StudentT": partial(_located, partial(models.StudentT, 3.0)),
    "Blend": _blends,
    "Categorical of float32": partial(_categorical, np.float32),
    "Categorical of float64": partial(_categorical, np.float64),
    "Coin and Uniform": _simple,
}
JOBS: dict[str, Callable[[], None]] = {
    "arrays of each structure": partial(_arrays, 6, inputs.arrays_of_each_structure),
    "levels 1 to 6": partial(_files, inputs.files, 1, 2, 3, 4, 5, 6),
    "arrays at level 0": partial(
        _arrays, 0, inputs.arrays_of_each_structure, inputs.arrays_of_each_dtype, inputs.long_arrays
    ),
    "references": _references,
    "regression": _regression,
    "learners": _learners,
    "levels 7 to 9": partial(_files, inputs.files, 7, 8, 9),
    "tables": _tables,
    "language": _language,
    "level 0": partial(_files, inputs.files, 0),
    "wrapped files": partial(_files, inputs.wrapped_files, 0, 6, 9),
    "groups at level 0": _groups,
    "streams": _streams,
    "trained models and byte predictors": _byte_predictors,
    **{name: partial(_distributions, make) for name, make in _FAMILIES.items()},
    **{" ".join(names): partial(_codes, *names) for names in _CODES},
    "combinations": _combinations,
    "plain predictors": _plain_predictors,
    "arrays of each dtype": partial(_arrays, 6, inputs.arrays_of_each_dtype),
    "mixlab": _mixlab,
}
