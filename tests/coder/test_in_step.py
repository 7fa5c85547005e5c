"""Many messages in step have the bits that each would have alone."""

import numpy as np
import pytest

import mixcode
from mixcode.models import KT, Blend, Categorical, Gaussian

RANDOM = np.random.default_rng(0)
LENGTHS = np.array([9, 0, 4, 9, 1])
TOKENS = RANDOM.integers(20, size=(5, 9))
LOGITS = RANDOM.normal(size=(5, 9, 20)).astype(np.float32)
MODELS = {
    "logits": lambda at: Categorical(logits=LOGITS[at]),
    "gaussian": lambda at: Gaussian(LOGITS[..., 0][at], 9),
    "blend": lambda at: Blend([Gaussian(LOGITS[..., 0][at], 9), Gaussian(0, 3)], [1, 2]),
    "afresh": lambda at: KT(alphabet=20),
}


def alone(make, stream, checked):
    encoder = mixcode.Encoder(checked)
    for step in range(LENGTHS[stream]):
        encoder.write(TOKENS[stream, step], make((stream, step)))
    return encoder.finish()


@pytest.mark.parametrize(
    ("name", "checked"), [*((name, False) for name in MODELS), ("gaussian", True)]
)
def test_streams_that_end_at_different_steps(name, checked):
    make, live = MODELS[name], np.arange(9) < LENGTHS[:, None]
    encoder = mixcode.Encoder(checked, streams=5)
    for step in range(9):
        padded = np.where(live[:, step], TOKENS[:, step], -100)
        encoder.write(padded, make((slice(None), step)), active=live[:, step])
    messages = encoder.finish()
    assert messages == [alone(make, stream, checked) for stream in range(5)]
    decoder = mixcode.Decoder(messages, checked)
    steps = [decoder.read(make((slice(None), step)), active=live[:, step]) for step in range(9)]
    assert np.array_equal(np.stack(steps, 1), TOKENS * live)


def test_a_call_may_hold_several_symbols_of_each_stream():
    encoder = mixcode.Encoder(streams=5)
    encoder.write(TOKENS, Categorical(logits=LOGITS))
    messages = encoder.finish()
    assert messages == [mixcode.encode(TOKENS[n], Categorical(logits=LOGITS[n])) for n in range(5)]
    decoder = mixcode.Decoder([message.tobytes() for message in messages])
    assert np.array_equal(decoder.read(Categorical(logits=LOGITS[:, :8]), (5, 8)), TOKENS[:, :8])
    assert np.array_equal(decoder.read(Categorical(logits=LOGITS[:, 8]), 5), TOKENS[:, 8])


def test_each_stream_may_have_a_started_model():
    encoder, models = mixcode.Encoder(streams=5), [mixcode.start(KT(alphabet=20)) for _ in range(5)]
    with pytest.raises(mixcode.ArgumentTypeError, match="one a stream"):
        encoder.write(TOKENS, models[0])
    for half in np.hsplit(TOKENS, [4]):
        encoder.write(half, models)
    assert encoder.finish() == [mixcode.encode(row, KT(alphabet=20)) for row in TOKENS]


@pytest.mark.parametrize("model", [Categorical(logits=LOGITS[0, 0]), KT(alphabet=20)])
def test_a_failed_step_adds_nothing_to_any_stream(model):
    encoder = mixcode.Encoder(streams=3)
    encoder.write([1, 2, 3], model)
    before = encoder.finish()
    with pytest.raises(mixcode.SymbolError, match=r"position 2|stream 2"):
        encoder.write([4, 5, 20], model)
    assert encoder.finish() == before
    encoder.write([4, 5, 6], model)
    decoder = mixcode.Decoder(encoder.finish())
    assert [decoder.read(model).tolist() for _ in range(2)] == [[1, 2, 3], [4, 5, 6]]


def test_reading_past_a_streams_end_names_it():
    model = Gaussian(0, 9)
    decoder = mixcode.Decoder([mixcode.encode(TOKENS[0, :n], model) for n in (9, 2, 9)])
    with pytest.raises(mixcode.TruncatedError, match="stream 1"):
        decoder.read(model, (3, 9))
    assert np.array_equal(decoder.read(model, (3, 2)), [TOKENS[0, :2]] * 3)


def test_checked_streams_name_the_one_that_diverges():
    encoder, means = mixcode.Encoder(checked=True, streams=5), np.zeros((5, 9))
    encoder.write(TOKENS, Gaussian(means, 9))
    means[3, 4] = 1e-6
    with pytest.raises(mixcode.DivergenceError, match="stream 3"):
        mixcode.Decoder(encoder.finish(), checked=True).read(Gaussian(means, 9), (5, 9))


def test_bad_arguments_are_named():
    with pytest.raises(mixcode.ArgumentError, match="streams"):
        mixcode.Encoder(streams=0)
    with pytest.raises(mixcode.ArgumentTypeError, match="stream 0"):
        mixcode.Decoder([1, 0, 1])
    encoder = mixcode.Encoder(streams=2)
    with pytest.raises(mixcode.ArgumentError, match="first axis"):
        encoder.write([1, 2, 3], Gaussian(0, 1))
    with pytest.raises(mixcode.ArgumentError, match="booleans"):
        encoder.write([1, 2], Gaussian(0, 1), active=[0, 1])
