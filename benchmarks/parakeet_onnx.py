"""Parakeet in ONNX Runtime int8, the peer in `parakeet_peers.py`.

`parakeet_onnx.py export FOLDER` writes two graphs, and needs PyTorch, Transformers, ONNX and 10 GB.
Both have their matrix products in int8 and their convolutions in float, which is ONNX Runtime's
fastest setting. `stock.onnx` is the graph of Transformers. In `rewritten.onnx` the pointwise
convolutions have first been turned into matrix products, so that they are in int8 too.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import systems

CHECKPOINT = "nvidia/parakeet-ctc-0.6b"
GRAPHS = ("stock", "rewritten")


def export_float(path: Path, rewritten: bool) -> None:
    import torch
    from transformers import ParakeetForCTC

    class Pointwise(torch.nn.Module):
        def __init__(self, convolution: torch.nn.Conv1d) -> None:
            super().__init__()
            self.weight = torch.nn.Parameter(convolution.weight[:, :, 0].T.contiguous())
            self.bias = convolution.bias

        def forward(self, states: torch.Tensor) -> torch.Tensor:
            return (states.transpose(1, 2) @ self.weight + self.bias).transpose(1, 2)

    options = {"dtype": torch.float32, "attn_implementation": "eager"}
    model = ParakeetForCTC.from_pretrained(CHECKPOINT, **options).eval().requires_grad_(False)
    for module in (layer.conv for layer in model.encoder.layers if rewritten):
        module.pointwise_conv1 = Pointwise(module.pointwise_conv1)
        module.pointwise_conv2 = Pointwise(module.pointwise_conv2)
    names = {"input_names": ["features"], "dynamic_axes": {"features": {1: "frames"}}}
    torch.onnx.export(model, (torch.randn(1, 300, 80),), str(path), dynamo=False, **names)


def export(folder: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoProcessor

    folder.mkdir(parents=True, exist_ok=True)
    processor = AutoProcessor.from_pretrained(CHECKPOINT)
    np.save(folder / "filters.npy", processor.feature_extractor.mel_filters.numpy().T)
    pieces = processor.tokenizer.convert_ids_to_tokens(list(range(1024)))
    (folder / "pieces.json").write_text(json.dumps([*pieces, ""]))
    for graph in GRAPHS:
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            export_float(whole := Path(temporary, "float.onnx"), graph == "rewritten")
            # Without VNNI, products of full-range weights overflow.
            options = {
                "op_types_to_quantize": ["MatMul"],
                "per_channel": True,
                "reduce_range": True,
            }
            quantize_dynamic(whole, folder / f"{graph}.onnx", **options)


def onnx_runtime(model: str, threads: int) -> systems.Transcriber:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    filters = np.load(Path(model).with_name("filters.npy"))
    pieces = json.loads(Path(model).with_name("pieces.json").read_text())

    def transcribe(clip: np.ndarray) -> str:
        padded = np.pad(clip - 0.97 * np.pad(clip, (1, 0))[:-1], 200)
        frames = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][: len(clip) // 160]
        power = np.abs(np.fft.rfft(frames * np.float32(np.hanning(400)), 512)) ** 2
        levels = np.log(power @ filters + 2**-24)
        features = (levels - levels.mean(0)) / (levels.std(0, ddof=1) + 1e-5)
        path = session.run(None, {"features": np.float32(features[None])})[0][0].argmax(1)
        return "".join(pieces[i] for i in path[np.diff(path, prepend=-1) != 0]).replace("▁", " ")

    return lambda clips: list(map(transcribe, clips))


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export(Path(sys.argv[2]))
    else:
        systems.onnx_runtime = onnx_runtime
        systems.main(*sys.argv[1:])
