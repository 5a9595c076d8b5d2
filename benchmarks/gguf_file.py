"""Writes a SmolLM2 model as a GGUF file for llama.cpp, whose packages come without its converter.

python -m benchmarks.gguf_file HuggingFaceTB/SmolLM2-360M-Instruct smollm2.gguf
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (it teaches NumPy the bfloat16 of the weights)
import numpy as np
import safetensors.numpy
from huggingface_hub import hf_hub_download


def write(name: str, path: Path, kind: str = "Q8_0") -> None:
    """`kind` is the type of the matrices, such as Q8_0 or F32."""
    config, tokenizer, chat = (
        json.loads(Path(hf_hub_download(name, f"{file}.json")).read_bytes())
        for file in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(path, "llama")
    _add_sizes(writer, config)
    _add_vocabulary(writer, config, tokenizer)
    if template := chat.get("chat_template"):
        writer.add_chat_template(template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_dim = config["hidden_size"] // config["num_attention_heads"]
    for key, stored in safetensors.numpy.load_file(
        hf_hub_download(name, "model.safetensors")
    ).items():
        array = stored.astype(np.float32)
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring features; transformers, a head's two halves.
            halves = array.reshape(-1, 2, head_dim // 2, array.shape[1])
            array = halves.swapaxes(1, 2).reshape(array.shape)
        dtype = gguf.GGMLQuantizationType[kind if array.ndim == 2 else "F32"]
        theirs = names.get_name(key, try_suffixes=(".weight",))
        writer.add_tensor(theirs, gguf.quantize(array, dtype), raw_dtype=dtype)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_sizes(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    added = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = [gguf.TokenType.CONTROL if t in added else gguf.TokenType.NORMAL for t in tokens]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
