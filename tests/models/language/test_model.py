"""Files under a tiny checkpoint. tests/pretrained.py has the tests that need the real one."""

import contextlib
import fnmatch
import json
import math
import os
import pickle
import shlex
import shutil
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import tiny_llama
import tokenizers
from goldens import FOLDER
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import archive, noise, text
from toys import forge, split

import mixcode
from mixcode.models import LanguageModel
from mixcode.models.language.planning.tokenizing import Tokenizer
from mixcode.models.language.v1.code import Layout, predictions
from mixcode.models.language.v1.llama import Llama

MODEL = LanguageModel(tiny_llama.folder())
AWKWARD = [b"<s>", b"\r\n", b"\0", b"\xff", b"\xc3", b"\xed\xb2\x80", "ﬁ e\u0301 ▁ Ġ 😀".encode()]
TEXTS = st.lists(st.sampled_from([*AWKWARD, text(40), text(400)]) | st.text().map(str.encode))


@pytest.fixture
def tokens():
    with tiny_llama.always_tokens():
        yield


@pytest.fixture
def no_hub(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: pytest.fail("hub"))


@settings(max_examples=40)
@given(TEXTS.map(b"".join))
def test_any_bytes_come_back(data):
    with tiny_llama.always_tokens():
        assert mixcode.decompress(mixcode.compress(data, model=MODEL), MODEL) == data


def test_tokens_are_whole_words_and_never_special():
    llama = Llama(tiny_llama.folder())
    spelled = [llama.table[token] for token in Tokenizer(llama)(" model<s> coder ﬁ".encode())]
    assert spelled[:4] == [b" model", b"<", b"s", b">"] and b"".join(spelled[-3:]) == "ﬁ".encode()


@pytest.mark.parametrize("method", ["encode", "compile", "neither"])
def test_both_interfaces_of_tokenizers_serve_and_no_other(monkeypatch, method):
    llama = Llama(tiny_llama.folder())
    letters = [llama.table.index(bytes([letter])) for letter in b" model"]  # not the greedy choice
    old = SimpleNamespace(encode=lambda piece: SimpleNamespace(ids=letters))
    library = old if method == "encode" else SimpleNamespace(**{method: lambda: old})
    monkeypatch.setattr(tokenizers, "Tokenizer", SimpleNamespace(from_str=lambda _: library))
    with pytest.raises(AttributeError) if method == "neither" else contextlib.nullcontext():
        assert Tokenizer(llama)(b" model").tolist() == letters


def test_a_tokenizer_that_the_library_refuses_leaves_the_table(tmp_path):
    tiny_llama.write(tmp_path, words=tiny_llama.tokenizer() | {"normalizer": {"type": "Unheard"}})
    llama = Llama(tmp_path)
    assert [llama.table[token] for token in Tokenizer(llama)(b" model")] == [b" model"]


def test_a_sentencepiece_vocabulary(tmp_path, tokens):
    names = ["<s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "▁a"]
    space = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    words = {
        "version": "1.0",
        "normalizer": {
            "type": "Sequence",
            "normalizers": [{"type": "Prepend", "prepend": "▁"}, space],
        },
        "model": {
            "type": "BPE",
            "byte_fallback": True,
            "vocab": {name: number for number, name in enumerate(names)},
            "merges": [["▁", "a"]],
        },
    }
    tiny_llama.write(tmp_path, words=words)
    assert Tokenizer(Llama(tmp_path))(b"a ab").tolist() == [258, 259, 99]
    data, model = "a a ▁é".encode(), LanguageModel(tmp_path)
    assert mixcode.decompress(mixcode.compress(data, model=model), model) == data


def test_text_among_other_bytes_and_repeats(tokens):
    data = text(6000) + noise(3000) + text(3000) + b"end"
    blobs = {mixcode.compress(data, model=MODEL, threads=threads) for threads in (1, 3)}
    assert len(blobs) == 1 and mixcode.decompress(*blobs, MODEL) == data
    ledger = mixcode.measure(data, MODEL)
    bits = ledger.symbol_bits
    assert bits.sum() == pytest.approx(ledger.parts["data"])
    assert bits[6400:8700].mean() == pytest.approx(8, abs=0.1) and not bits[9100:11_900].any()
    starts = [place for place in range(5000) if data[place : place + 7] == b" model "]
    assert all(bits[place] > 0 and not bits[place + 1 : place + 6].any() for place in starts)


def test_the_text_so_far_makes_up_for_a_poor_network(tokens):
    data = text(20_000)
    uniform = len(Tokenizer(Llama(tiny_llama.folder()))(data)) * math.log2(330)
    assert len(mixcode.encode(data, MODEL)) < 0.6 * uniform


@pytest.mark.parametrize("data", [b"", b"a", text(5000), noise(5000), archive(9000)], ids=len)
def test_nothing_costs_much_more_than_at_level_9(data):
    blob = mixcode.compress(data, model=MODEL)
    assert mixcode.decompress(blob, MODEL) == data
    assert len(blob) < 1.02 * len(mixcode.compress(data, 9)) + 50


def test_a_file_names_its_weights_and_no_path(tmp_path, tokens, no_hub):
    blob, digest = mixcode.compress(text(99), model=MODEL), MODEL.settings()["digest"]
    assert tiny_llama.folder().name.encode() not in blob and digest in mixcode.describe(blob).model
    moved = shutil.copytree(tiny_llama.folder(), tmp_path / "moved")
    assert mixcode.decompress(blob, f"language:source={moved}") == text(99)
    assert mixcode.decompress(blob, pickle.loads(pickle.dumps(MODEL))) == text(99)
    with pytest.raises(
        mixcode.MissingModelError, match=f"{digest}.*--model language:source=FOLDER"
    ):
        mixcode.decompress(blob)
    words = tiny_llama.tokenizer()
    words["added_tokens"][0]["special"] = False
    for changes in {"seed": 1}, {"rope_theta": 999.0}, {"words": words}:
        tiny_llama.write(moved, **changes)
        with pytest.raises(mixcode.MissingModelError, match=f"{digest}', not .*moved"):
            mixcode.decompress(blob, LanguageModel(moved))


@pytest.mark.parametrize(
    "source", ["someone/else", str(tiny_llama.folder())], ids=["hub", "folder"]
)
def test_a_header_opens_and_downloads_nothing(source, tokens, no_hub):
    blob = mixcode.compress(text(99), model=MODEL)
    record = split(blob)[0][0].record
    named = replace(record, settings={**record.settings, "source": source})
    bare = replace(record, settings={"source": source})
    for forged in named, bare:
        member = replace(record, name="restart", settings={"model": forged, "every": 999})
        for each in forged, member:
            with pytest.raises(mixcode.MissingModelError, match="If you trust it"):
                mixcode.decompress(forge(blob, record=each))


def test_weights_that_cannot_be_had_are_not_taken_for_damage(monkeypatch):
    def offline(*arguments, **options):
        raise OSError("offline")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    blob = (FOLDER / "0.2.0/sentence.language").read_bytes()
    for read in mixcode.decompress, lambda each: list(mixcode.recover(each)):
        with pytest.raises(mixcode.MissingModelError, match="offline"):
            read(blob)


def test_a_download_says_its_size_first_and_is_recorded(monkeypatch, capsys, tmp_path, tokens):
    snapshot = tmp_path / ("0" * 40)

    def download(name, revision, allow_patterns, local_files_only=False, dry_run=False):
        if dry_run:
            return [SimpleNamespace(file_size=7e6, will_download=True)]
        if not local_files_only:
            assert (
                "tokenizer.json" not in allow_patterns
                or "someone/tiny, 7 MB" in capsys.readouterr().err
            )
            shutil.copytree(tiny_llama.folder(), snapshot, dirs_exist_ok=True)
        return snapshot

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    blob = mixcode.compress(text(99), model="language:source=someone/tiny")
    with pytest.raises(
        mixcode.MissingModelError, match=f"someone/tiny.*{snapshot.name}"
    ) as refusal:
        mixcode.decompress(blob)
    advice = shlex.split(str(refusal.value).partition("--model ")[2])
    assert mixcode.decompress(blob, *advice) == text(99)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"]}, "GPT2LMHeadModel"),
        ({"hidden_act": "gelu"}, "gelu"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "yarn"),
        ({"intermediate_size": 99}, "gate_proj"),
        ({"vocab_size": 99}, "tokenizer"),
        ({"num_key_value_heads": 4}, "sizes"),
    ],
)
def test_other_checkpoints_are_refused_by_name(changes, cause, tmp_path):
    tiny_llama.write(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(tiny_llama.CONFIG | changes))
    with pytest.raises(mixcode.ArgumentError, match=cause):
        mixcode.compress(b"a", model=LanguageModel(tmp_path))


def sharded(folder, shards=("a.safetensors", "b.safetensors")):
    """The usual weights in two shards, where each also holds other values for the other's tensors,
    beside a stale file that is not in the index."""
    tiny_llama.write(folder, seed=1)
    whole = folder / "model.safetensors"
    stale, good = whole.read_bytes(), (tiny_llama.folder() / whole.name).read_bytes()
    whole.rename(folder / "model-stale.safetensors")
    start = 8 + int.from_bytes(good[:8], "little")
    contents, index = {name: bytearray(stale) for name in shards}, {}
    for number, (name, entry) in enumerate(json.loads(good[8:start]).items()):
        place = slice(*(start + offset for offset in entry["data_offsets"]))
        index[name] = shards[number % 2]
        contents[index[name]][place] = good[place]
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": index}))
    return folder


def test_an_index_says_where_each_tensor_is(tmp_path):
    assert LanguageModel(sharded(tmp_path)).settings() == MODEL.settings()
    (tmp_path / "b.safetensors").unlink()
    with pytest.raises(mixcode.ArgumentError, match=r"shard b\.safetensors is missing"):
        LanguageModel(tmp_path).settings()
    tiny_llama.write(tmp_path)  # saved again, whole, which leaves the index behind
    assert LanguageModel(tmp_path).settings() == MODEL.settings()


def test_an_index_names_no_other_folder(tmp_path):
    folder = sharded(tmp_path / "model", ("a.safetensors", "../b.safetensors"))
    with pytest.raises(mixcode.ArgumentError, match=r"index names '\.\./b"):
        LanguageModel(folder).settings()


def test_shards_are_downloaded_by_the_index_and_older_files_open(monkeypatch, tmp_path, tokens):
    remote, cache, fetches = sharded(tmp_path / "remote"), tmp_path / ("0" * 40), []
    cache.mkdir()

    def download(name, revision, allow_patterns, local_files_only=False, dry_run=False):
        for pattern in () if local_files_only or dry_run else allow_patterns:
            fetches.append(pattern)
            for file in fnmatch.filter(os.listdir(remote), pattern):
                shutil.copy(remote / file, cache)
        return [] if dry_run else cache

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    model = LanguageModel("someone/tiny")
    assert model.settings()["digest"] == MODEL.settings()["digest"]
    fetches.clear()
    assert model.settings() and not fetches and not (cache / "model-stale.safetensors").exists()

    tiny_llama.write(tmp_path / "stale", seed=1)  # what 0.2, which knew no index, would have read
    blob = mixcode.compress(text(99), model=LanguageModel(tmp_path / "stale"))
    assert mixcode.decompress(blob, LanguageModel(remote)) == text(99)
    assert mixcode.decompress(blob, model) == text(99)


def test_broken_weights_are_refused(tmp_path):
    tiny_llama.write(tmp_path)
    path = tmp_path / "model.safetensors"
    good = path.read_bytes()
    for broken in good[:-9], good[:99], b"", good[:-2] + b"\xff\xff":
        path.write_bytes(broken)
        with pytest.raises(mixcode.ArgumentError):
            LanguageModel(tmp_path).settings()
    os.rename(path, tmp_path / "pytorch_model.bin")
    with pytest.raises(mixcode.ArgumentError, match="safetensors"):
        LanguageModel(tmp_path).settings()


def test_every_flipped_byte(tokens):
    blob = mixcode.compress(text(60), model=MODEL)
    for place in range(len(blob)):
        with contextlib.suppress(mixcode.MixcodeError):
            damaged = blob[:place] + bytes([blob[place] ^ 0x24]) + blob[place + 1 :]
            assert mixcode.decompress(damaged, MODEL) == text(60)


@pytest.mark.parametrize("prompt", [b" model coder \xff model", text(40_000)], ids=len)
def test_a_reference_is_a_prompt(tokens, prompt):
    data = text(3000)
    blob = mixcode.compress(data, model=MODEL, given=prompt)
    assert mixcode.decompress(blob, MODEL, given=prompt) == data
    lengths = [mixcode.measure(data, MODEL, given=each).coded_bits for each in (prompt, b"", None)]
    assert lengths[0] != lengths[1] == lengths[2]


def test_a_prompt_gives_the_logits_of_the_joined_text():
    llama = Llama(tiny_llama.folder())
    prompted, own = llama.prompted(b" model coder"), Tokenizer(llama)(b" model states bits")

    def logits(network, tokens):
        found = predictions(network, Layout(len(tokens), 1), np.array([tokens]), False)
        return np.array([each.copy() for *_, each in found])

    assert list(prompted.prompt) == Tokenizer(llama)(b" model coder").tolist()
    joined = logits(llama, [*prompted.prompt, *own])
    assert np.array_equal(logits(prompted, own), joined[len(prompted.prompt) :])
