"""Tests that need the default language model, which they download: `pytest tests/pretrained.py`."""

import json
from pathlib import Path

import numpy as np
import tiny_llama
from goldens import FOLDER

import mixcode
from mixcode.models import LanguageModel
from mixcode.models.language import model, sources
from mixcode.models.language.planning.tokenizing import Tokenizer
from mixcode.models.language.v1.checkpoint import as_floats, read_tensors
from mixcode.models.language.v1.llama import Runner

SENTENCE = (
    b"A better model is a shorter file, and the file proves it.\r\n\x04\xff<|endoftext|>\n" * 2
)
PROSE = (Path(__file__).parents[1] / "docs/tutorial.md").read_bytes()[:1500]


def test_a_golden_file_decodes():
    assert mixcode.decompress((FOLDER / "0.2.0/sentence.language").read_bytes()) == SENTENCE


def test_prose_takes_far_less_than_at_level_9():
    blob = mixcode.compress(PROSE, model="language")
    assert mixcode.decompress(blob) == PROSE
    assert len(blob) < 0.55 * len(mixcode.compress(PROSE, 9))
    assert model.DEFAULT_REVISION in mixcode.describe(blob).model


def test_the_network_costs_what_it_does_in_floats():
    folder = sources.download(model.DEFAULT_SOURCE, model.DEFAULT_REVISION)
    llama = sources.load(model.DEFAULT_SOURCE, folder, indexed=True)
    assert LanguageModel(folder).settings() == LanguageModel().settings()
    tokens = Tokenizer(llama)(PROSE)
    inputs = np.append(0, tokens[:-1])
    tensors = {f"model.{name}": as_floats(each) for name, each in read_tensors(folder).items()}
    floats = tiny_llama.reference_logits(
        json.loads((folder / "config.json").read_bytes()), tensors, inputs
    )
    ours = Runner(llama, 1, len(inputs), len(inputs), 1).logits(inputs[None], 0)[0]
    assert 0.99 < tiny_llama.surprisal(ours, tokens) / tiny_llama.surprisal(floats, tokens) < 1.015
