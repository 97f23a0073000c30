"""Turning the starter model's safetensors into 8-bit GGUF, without torch."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 - teaches numpy bfloat16
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

WEIGHTS = "model.safetensors"
SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", WEIGHTS)

_ROWS_AT_ONCE = 2048


def convert(source: Path, target: Path, on_progress: Callable[[float], None]) -> None:
    config, tokenizer, tokenizer_config = (json.loads((source / n).read_bytes()) for n in SOURCE_FILES[:3])
    writer = gguf.GGUFWriter(target, "llama")
    _describe_shape(writer, config)
    _describe_vocabulary(writer, config, tokenizer)
    writer.add_chat_template(tokenizer_config["chat_template"])
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(source / WEIGHTS, "numpy") as weights:
        names = weights.keys()
        for done, name in enumerate(names):
            on_progress(done / len(names))
            tensor = weights.get_tensor(name)
            if heads := rotary_heads.get(name.split(".")[-2]):
                # llama.cpp wants each head's two rotary halves interleaved.
                tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            gguf_name = gguf_names[name.removesuffix(".weight")] + ".weight"
            if tensor.ndim == 1:
                writer.add_tensor(gguf_name, tensor.astype(np.float32))
            else:
                writer.add_tensor(gguf_name, _eight_bit(tensor), raw_dtype=gguf.GGMLQuantizationType.Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _eight_bit(tensor: NDArray[Any]) -> NDArray[Any]:
    blocks = (tensor[row : row + _ROWS_AT_ONCE] for row in range(0, len(tensor), _ROWS_AT_ONCE))
    kind = gguf.GGMLQuantizationType.Q8_0
    return np.concatenate([gguf.quantize(block.astype(np.float32), kind) for block in blocks])


def _describe_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_vocabulary(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
