"""Write OpenAI's whisper-tiny, from Hugging Face, as a model file for whisper.cpp.

Usage: whisper_to_ggml.py OUTPUT
Needs numpy, safetensors and huggingface_hub.
"""

import json
import struct
import sys
from pathlib import Path
from typing import BinaryIO

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

MAGIC = 0x67676D6C
SHAPE = (
    "vocab_size max_source_positions d_model encoder_attention_heads encoder_layers "
    "max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins"
)
# Applied in order, these turn a tensor's name in Transformers into Whisper's own.
RENAMES = {
    "model.": "",
    "layers.": "blocks.",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
}


def fetch(name: str) -> Path:
    return Path(hf_hub_download("openai/whisper-tiny", name))


def write_numbers(out: BinaryIO, *numbers: int) -> None:
    out.write(struct.pack(f"<{len(numbers)}i", *numbers))


def write_vocabulary(out: BinaryIO) -> None:
    """The vocabulary spells each byte as a character: itself if visible, else one above 255."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in visible]
    byte_of = {chr(byte): byte for byte in visible}
    byte_of |= {chr(256 + i): byte for i, byte in enumerate(hidden)}
    ids: dict[str, int] = json.loads(fetch("vocab.json").read_bytes())
    write_numbers(out, len(ids))
    for token in sorted(ids, key=ids.__getitem__):
        write_numbers(out, len(token))
        out.write(bytes(byte_of[character] for character in token))


def write_tensor(out: BinaryIO, name: str, tensor: NDArray[np.float32]) -> None:
    for old, new in RENAMES.items():
        name = name.replace(old, new)
    half = tensor.ndim > 1 and "positional" not in name
    if "conv" in name and name.endswith("bias"):
        tensor = tensor.reshape(-1, 1)
    write_numbers(out, tensor.ndim, len(name), half, *reversed(tensor.shape))
    out.write(name.encode() + tensor.astype("<f2" if half else "<f4").tobytes())


def main(path: Path) -> None:
    config = json.loads(fetch("config.json").read_bytes())
    features = json.loads(fetch("preprocessor_config.json").read_bytes())
    filters = np.array(features["mel_filters"], "<f4")
    draft = path.with_suffix(".part")
    with draft.open("wb") as out:
        write_numbers(out, MAGIC, *(config[key] for key in SHAPE.split()), True)
        write_numbers(out, *filters.shape)
        out.write(filters.tobytes())
        write_vocabulary(out)
        for name, tensor in load_file(fetch("model.safetensors")).items():
            if name != "proj_out.weight":  # the token embedding again
                write_tensor(out, name, tensor)
    draft.rename(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
