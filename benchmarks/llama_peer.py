"""llama.cpp's speed, generating token by token with a checkpoint's weights at 8 bits."""

import json
import subprocess
import tempfile
from pathlib import Path

import gguf

from mixcode.models.language.v1.checkpoint import as_floats, read_shape, read_tensors


def write_gguf(folder, path):
    """Good for timing only: it has no tokenizer, and the heads are not in llama.cpp's order."""
    shape = read_shape(json.loads((folder / "config.json").read_bytes()))
    writer, names = (
        gguf.GGUFWriter(path, "llama"),
        gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.layers),
    )
    writer.add_block_count(shape.layers)
    writer.add_context_length(shape.longest)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.inner)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.shared_heads)
    writer.add_layer_norm_rms_eps(shape.epsilon)
    writer.add_vocab_size(shape.vocabulary)
    writer.add_tokenizer_model("none")
    for name, stored in read_tensors(folder).items():
        name = names.get_name(name if name.startswith("lm_") else f"model.{name}", [".weight"])
        if stored.ndim == 1:
            writer.add_tensor(name, as_floats(stored))
        else:
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, gguf.quantize(as_floats(stored), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def tokens_a_second(program, folder, threads, depth):
    """With `depth` tokens of context."""
    with tempfile.TemporaryDirectory() as temporary:
        write_gguf(folder, path := Path(temporary, "model.gguf"))
        options = f"-t {threads} -p 0 -n 64 -d {depth} -r 2 -o json".split()
        result = subprocess.run([program, "-m", path, *options], capture_output=True, check=True)
    return json.loads(result.stdout)[0]["avg_ts"]
