"""Reading Whisper checkpoints in the Hugging Face layout, without PyTorch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  Teaches NumPy the bfloat16 of some checkpoints.
import numpy as np
from safetensors import SafetensorError, safe_open

from keras_asr.text import BytePairTokenizer

_FILES = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "vocab.json",
    "added_tokens.json",
]
_WEIGHT_FILES = ["model.safetensors", "model-*-of-*.safetensors"]


def download(repository: str) -> Path:
    """The folder of a checkpoint on huggingface.co, fetched once and then read from the cache."""
    import huggingface_hub

    def snapshot(local: bool) -> Path:
        patterns = _FILES + _WEIGHT_FILES
        return Path(
            huggingface_hub.snapshot_download(
                repository, allow_patterns=patterns, local_files_only=local
            )
        )

    try:
        folder = snapshot(local=True)
        Checkpoint(folder).weight_files()
    except (OSError, ValueError):
        try:
            folder = snapshot(local=False)
        except Exception as error:  # The HTTP client's errors share no base class across versions.
            raise OSError(
                f"Cannot download {repository} from huggingface.co, and it is not in the cache. "
                f"Check the name and the connection, or give a folder ({type(error).__name__})"
            ) from error
    return folder


def _byte_alphabet() -> dict[str, int]:
    """Vocabulary files write each byte as a printable character, as GPT-2 did."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    return {chr(b): b for b in printable} | {chr(256 + i): b for i, b in enumerate(others)}


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings = self._json("config.json")
        if self.settings.get("model_type") != "whisper":
            raise ValueError(
                f"{folder} holds no Whisper checkpoint: its config.json is of another kind"
            )

    def _json(self, name: str, required: bool = True) -> dict[str, Any]:
        path = self.folder / name
        try:
            return json.loads(path.read_bytes()) if required or path.exists() else {}
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error

    def weight_files(self) -> list[Path]:
        whole, shards = (sorted(self.folder.glob(pattern)) for pattern in _WEIGHT_FILES)
        if not whole and (not shards or len(shards) != int(shards[0].stem.rpartition("-")[2])):
            raise FileNotFoundError(f"{self.folder} lacks model.safetensors, or some of its shards")
        return whole or shards

    def _vocabulary(self) -> dict[str, int]:
        if combined := self._json("tokenizer.json", required=False):
            return combined["model"]["vocab"] | {
                t["content"]: t["id"] for t in combined["added_tokens"]
            }
        return self._json("vocab.json") | self._json("added_tokens.json", required=False)

    def _sizes(self, side: str) -> dict[str, int]:
        keys = {"heads": "attention_heads", "feed_forward": "ffn_dim", "layers": "layers"}
        return {"width": self.settings["d_model"]} | {
            k: self.settings[f"{side}_{v}"] for k, v in keys.items()
        }

    def config(self) -> dict[str, Any]:
        """The model's config, with the full window."""
        ids, size = self._vocabulary(), self.settings["vocab_size"]
        generation = self.settings | self._json("generation_config.json", required=False)
        names, alphabet = {i: name for name, i in ids.items()}, _byte_alphabet()
        spellings = [
            bytes(map(alphabet.__getitem__, names[i])) for i in range(ids["<|endoftext|>"])
        ]
        start, no_timestamps = ids["<|startoftranscript|>"], ids["<|notimestamps|>"]
        multilingual = generation.get("is_multilingual", size > 51864)
        codes = [names[i].strip("<|>") for i in range(start + 1, ids["<|translate|>"])]
        return {
            "frontend": {"kind": "whisper_mel", "mels": self.settings["num_mel_bins"]},
            "encoder": {"kind": "whisper", **self._sizes("encoder")},
            "decoder": {
                "kind": "transformer",
                **self._sizes("decoder"),
                "activation": "gelu",
                "learned_positions": self.settings["max_target_positions"],
                "alignment_heads": self._alignment_heads(generation),
                "dropout": 0.0,
            },
            "tokenizer": BytePairTokenizer.from_spellings(spellings, size).get_config(),
            "prompt": {
                "start": start,
                "no_speech": no_timestamps - 1,
                "no_timestamps": no_timestamps,
                "languages": len(codes) if multilingual else 0,
                "transcribe": ids["<|transcribe|>"],
                "translate": ids["<|translate|>"],
                "suppressed": generation.get("suppress_tokens") or [],
            },
            "languages": codes if multilingual else ["en"],
            "label_smoothing": 0.0,
            "window_seconds": 30,
        }

    def _alignment_heads(self, generation: dict[str, Any]) -> list[list[int]] | None:
        # A distilled checkpoint may still list the layers of its teacher.
        heads = generation.get("alignment_heads") or []
        return [pair for pair in heads if pair[0] < self.settings["decoder_layers"]] or None

    def load_into(self, **parts: Any) -> None:
        """Fill the weights of an `encoder`, a `decoder` or both, one tensor at a time."""
        wanted = {
            name: weight for side, part in parts.items() for name, weight in _weights(side, part)
        }
        for path in self.weight_files():
            try:
                with safe_open(path, "np") as tensors:
                    for name in tensors.keys():  # noqa: SIM118
                        if (weight := wanted.pop(name.removeprefix("model."), None)) is not None:
                            weight.assign(
                                _arranged(name, tensors.get_tensor(name).astype(np.float32))
                            )
            except SafetensorError as error:
                raise ValueError(f"{path}: {error}") from error
        if wanted:
            raise ValueError(
                f"{self.folder} lacks {len(wanted)} weights, such as {next(iter(wanted))}"
            )


def _arranged(name: str, tensor: np.ndarray) -> np.ndarray:
    """PyTorch puts the output axis of dense and convolution kernels first."""
    if tensor.ndim == 1 or "embed_" in name:
        return tensor
    return tensor.T.reshape(-1, len(tensor))


def _weights(side: str, part: Any) -> Iterator[tuple[str, Any]]:
    layers = {"embed_positions": part.position_embedding, "layer_norm": part.output_norm}
    if side == "encoder":
        layers |= {"conv1": part.convolutions[0], "conv2": part.convolutions[1]}
    else:
        layers["embed_tokens"] = part.embedding
    for depth, layer in enumerate(part.stack):
        found = {
            "fc1": layer.expand,
            "fc2": layer.contract,
            "final_layer_norm": layer.feed_forward_norm,
        }
        attentions = {"self_attn": (layer.self_attention, layer.self_attention_norm)}
        if side == "decoder":
            attentions["encoder_attn"] = (layer.cross_attention, layer.cross_attention_norm)
        for name, (attention, norm) in attentions.items():
            found[f"{name}_layer_norm"] = norm
            maps = (
                attention.query_map,
                attention.key_map,
                attention.value_map,
                attention.output_map,
            )
            found |= {
                f"{name}.{k}_proj": m for k, m in zip(("q", "k", "v", "out"), maps, strict=True)
            }
        layers |= {f"layers.{depth}.{name}": sublayer for name, sublayer in found.items()}
    for name, layer in layers.items():
        for suffix, weight in zip(("weight", "bias"), layer.weights, strict=False):
            yield f"{side}.{name}.{suffix}", weight
