"""Downloads SmolLM2 from Hugging Face and writes it as GGUF.

llama.cpp's own converter is in no package and needs PyTorch. This one covers a single model family.
Usage: convert.py MODEL FILE
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import gguf
import ml_dtypes  # noqa: F401 (importing it teaches NumPy bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import safe_open


def add_shape(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def interleave_halves(matrix: np.ndarray, heads: int) -> np.ndarray:
    """Hugging Face rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(folder / "model.safetensors", framework="numpy") as weights:
        for name in weights.keys():
            tensor = weights.get_tensor(name).astype(np.float32)
            if "q_proj" in name:
                tensor = interleave_halves(tensor, config["num_attention_heads"])
            if "k_proj" in name:
                tensor = interleave_halves(tensor, config["num_key_value_heads"])
            kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
            writer.add_tensor(
                names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(tensor, kind), raw_dtype=kind
            )


def convert(model: str, target: Path) -> None:
    with TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch)
        snapshot_download(model, local_dir=folder, allow_patterns=["*.json", "model.safetensors"])
        config = json.loads((folder / "config.json").read_text())
        writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
        writer.add_name(model)
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
        add_shape(writer, config)
        add_tokenizer(writer, folder)
        add_weights(writer, folder, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        (folder / "model.gguf").rename(target)


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]))
