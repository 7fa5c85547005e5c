"""A tiny checkpoint from exact arithmetic alone, and a forward pass in float64 to compare with."""

import atexit
import functools
import json
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from samples import draws, text

CONFIG = {
    "model_type": "llama",
    "architectures": ["LlamaForCausalLM"],
    "num_hidden_layers": 2,
    "hidden_size": 72,
    "intermediate_size": 100,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "vocab_size": 330,
    "max_position_embeddings": 100,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1000.0,
    "bos_token_id": 0,
    "tie_word_embeddings": False,
}


def tokenizer():
    """Byte-level, with a token for each word of `samples.text`."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = ["<s>", *map(chr, printable), *map(chr, range(256, 324))]
    merges = []
    for word in sorted({"Ġ" + word for word in text(1000).decode().split() if word.isalpha()}):
        merges += [[word[:end], word[end]] for end in range(1, len(word))]
    merges = [list(pair) for pair in dict.fromkeys(map(tuple, merges))]
    vocabulary = {token: number for number, token in enumerate(tokens + list(map("".join, merges)))}
    level = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": True,
    }
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "added_tokens": [{"id": 0, "content": "<s>", "special": True, **flags}],
        "normalizer": {"type": "NFKC"},
        "pre_tokenizer": level,
        "decoder": level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    }


def weights(config, seed=0):
    width, inner, heads = (
        config[k] for k in ("hidden_size", "intermediate_size", "num_attention_heads")
    )
    head = config.get("head_dim", width // heads)
    shared, vocabulary = config["num_key_value_heads"] * head, config["vocab_size"]
    shapes = {"model.embed_tokens.weight": (vocabulary, width), "model.norm.weight": (width,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = vocabulary, width
    for number in range(config["num_hidden_layers"]):
        for name, shape in {
            "input_layernorm": (width,),
            "post_attention_layernorm": (width,),
            "self_attn.q_proj": (heads * head, width),
            "self_attn.k_proj": (shared, width),
            "self_attn.v_proj": (shared, width),
            "self_attn.o_proj": (width, heads * head),
            "mlp.gate_proj": (inner, width),
            "mlp.up_proj": (inner, width),
            "mlp.down_proj": (width, inner),
        }.items():
            shapes[f"model.layers.{number}.{name}.weight"] = shape
            if config.get("attention_bias") and "self_attn" in name:
                shapes[f"model.layers.{number}.{name}.bias"] = shape[:1]
    return {
        name: (draws(np.prod(shape), 129, (name, seed)).reshape(shape) - 64) / 256
        + ("norm" in name)
        for name, shape in shapes.items()
    }


def write(folder, seed=0, dtype="BF16", words=None, **changes):
    """Gives the configuration and the weights, which every dtype holds exactly or nearly."""
    config, header, parts = CONFIG | changes, {}, []
    tensors = weights(config, seed)
    for name, values in tensors.items():
        stored = values.astype("<f2" if dtype == "F16" else "<f4")
        if dtype == "BF16":
            stored = (stored.view("<u4") >> 16).astype("<u2")
            tensors[name] = (stored.astype("<u4") << 16).view("<f4").astype(float)
        start = sum(map(len, parts))
        parts.append(stored.tobytes())
        offsets = [start, start + stored.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
    head = json.dumps(header).encode()
    folder.mkdir(exist_ok=True)
    (folder / "model.safetensors").write_bytes(
        b"".join([len(head).to_bytes(8, "little"), head, *parts])
    )
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(words or tokenizer()))
    return config, tensors


@functools.cache
def folder():
    """Of the checkpoint that the golden files were written with. Never change it."""
    path = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    write(path)
    return path


def reference_logits(config, tensors, tokens):
    def linear(values, name):
        return values @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)

    def norm(values, name):
        mean = (values**2).mean(-1, keepdims=True)
        return values / np.sqrt(mean + config["rms_norm_eps"]) * tensors[f"{name}.weight"]

    count, heads = len(tokens), config["num_attention_heads"]
    head = config.get("head_dim") or config["hidden_size"] // heads
    frequencies = config["rope_theta"] ** (-np.arange(0, head, 2) / head)
    if scaling := config.get("rope_scaling"):
        slow, waves = frequencies / scaling["factor"], 2 * np.pi / frequencies
        if scaling["rope_type"] == "llama3":
            ends = scaling["low_freq_factor"], scaling["high_freq_factor"]
            share = np.interp(scaling["original_max_position_embeddings"] / waves, ends, (0, 1))
            slow = share * frequencies + (1 - share) * slow
        frequencies = slow
    turns = np.exp(1j * np.outer(np.arange(count), frequencies))

    def by_heads(values, rotated):
        values = values.reshape(count, -1, head).swapaxes(0, 1)
        if rotated:
            turned = (values[..., : head // 2] + 1j * values[..., head // 2 :]) * turns
            values = np.concatenate([turned.real, turned.imag], -1).astype(values.dtype)
        return values.repeat(heads // len(values), 0)

    state = tensors["model.embed_tokens.weight"][tokens]
    for number in range(config["num_hidden_layers"]):
        name = f"model.layers.{number}"
        normal = norm(state, f"{name}.input_layernorm")
        q, k, v = (by_heads(linear(normal, f"{name}.self_attn.{x}_proj"), x != "v") for x in "qkv")
        scores = np.where(np.tri(count, dtype=bool), q @ k.swapaxes(1, 2) / head**0.5, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (shares @ v / shares.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(count, -1)
        state = state + linear(mixed, f"{name}.self_attn.o_proj")
        normal = norm(state, f"{name}.post_attention_layernorm")
        gate, up = (linear(normal, f"{name}.mlp.{x}_proj") for x in ("gate", "up"))
        state = state + linear(gate * (0.5 + np.tanh(gate / 2) / 2) * up, f"{name}.mlp.down_proj")
    last = "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
    return linear(norm(state, "model.norm"), last)


def surprisal(logits, tokens):
    """In bits, of all the tokens."""
    logits = logits - logits.max(-1, keepdims=True)
    chosen = logits[np.arange(len(tokens)), tokens]
    return float((np.log(np.exp(logits).sum(-1)) - chosen).sum(dtype=float) / np.log(2))


def always_tokens():
    """A context in which the writer takes the network for all text, however poor it is."""
    from mixcode.models.language.planning import plans

    plan_text = plans.plan_text
    return mock.patch.multiple(
        plans,
        plan_text=lambda block, llama, _, report: plan_text(block, llama, lambda: np.inf, report),
        _USUAL_SHARE=0,
        _LEAST_RATE=0,
        _WORTH_A_RETRY=1,
    )
