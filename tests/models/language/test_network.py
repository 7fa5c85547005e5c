"""The forward pass is right, and the same however it is run."""

import numpy as np
import pytest
import tiny_llama
from samples import draws

from mixcode.models.language.v1.llama import Llama, Runner

TOKENS = draws(5 * 70, 330, 0).reshape(5, 70)
LLAMA_3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}


def logits(llama, tokens, steps, threads=1):
    runner = Runner(llama, len(tokens), tokens.shape[1], steps, threads)
    starts = range(0, tokens.shape[1], steps)
    parts = [runner.logits(tokens[:, at : at + steps], at).copy() for at in starts]
    runner.close()
    return np.concatenate(parts, axis=1)[..., : llama.shape.vocabulary]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"dtype": "F16", "tie_word_embeddings": True, "num_key_value_heads": 1},
        {"dtype": "F32", "head_dim": 40, "attention_bias": True, "rope_scaling": LLAMA_3},
        {"num_key_value_heads": 6, "rope_scaling": {"rope_type": "linear", "factor": 4.0}},
        {"hidden_size": 15, "intermediate_size": 7, "head_dim": 2},
    ],
)
def test_it_agrees_with_a_reference_in_floats(changes, tmp_path):
    config, tensors = tiny_llama.write(tmp_path, **changes)
    expected = tiny_llama.reference_logits(config, tensors, TOKENS[0])
    found = logits(Llama(tmp_path), TOKENS[:1], 9)[0]
    assert np.std(found - expected) < 0.03 * np.std(expected)


def test_no_bit_depends_on_batches_or_threads():
    llama = Llama(tiny_llama.folder())
    alone = np.concatenate([logits(llama, row[None], 1) for row in TOKENS])
    for steps, threads in (1, 1), (1, 2), (3, 3), (70, 1):
        assert logits(llama, TOKENS, steps, threads).tobytes() == alone.tobytes()
