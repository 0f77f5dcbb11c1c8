"""Plain NumPy versions of formulas, written apart from the layers that they check."""

import numpy as np
import scipy.signal
import scipy.special

softmax = scipy.special.softmax
sigmoid = scipy.special.expit


def mel_power(samples, mels):
    """25 ms Hann frames every 10 ms, mirrored at the start; Slaney's mel scale and areas."""
    count = -(-len(samples) // 160)
    padded = np.pad(np.pad(np.asarray(samples, float), (0, 600)), (200, 0), "reflect")
    frames = np.stack([padded[160 * i : 160 * i + 400] for i in range(count)])
    power = np.abs(np.fft.rfft(frames * scipy.signal.get_window("hann", 400))) ** 2

    def hertz(mel):
        return 200 / 3 * mel if mel < 15 else 1000 * 6.4 ** ((mel - 15) / 27)

    edges = [hertz(mel) for mel in np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), mels + 2)]
    filters = [
        np.interp(np.fft.rfftfreq(400, 1 / 16000), edges[i : i + 3], [0, 1, 0])
        * 2
        / (edges[i + 2] - edges[i])
        for i in range(mels)
    ]
    return power @ np.transpose(filters)


def log_mel(samples, mels):
    power = mel_power(samples, mels)
    levels = np.log10(power / power.max() + 1e-6)
    return levels - np.average(levels, axis=0, weights=sigmoid(4 * (levels.max(axis=1) + 3)))


def whisper_logits(weights, features, tokens, heads):
    """Whisper's forward pass over one 30 s window, from tensors under their published names."""

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def norm(x, name):
        scaled = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return scaled * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def gelu(x):
        return x * scipy.special.ndtr(x)

    def convolve(x, name, stride):
        taps = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((1, 1), (0, 0))), 3, axis=0)
        return gelu(
            np.einsum("tik,oik->to", taps[::stride], weights[f"{name}.weight"])
            + weights[f"{name}.bias"]
        )

    def attend(x, name, source=None, causal=False):
        x = norm(x, f"{name}_layer_norm")
        source = x if source is None else source
        parts = (dense(y, f"{name}.{p}_proj") for y, p in ((x, "q"), (source, "k"), (source, "v")))
        mixed = []
        for q, k, v in zip(*(np.split(part, heads, axis=1) for part in parts), strict=True):
            scores = q @ k.T / np.sqrt(q.shape[1])
            mixed.append(
                softmax(scores - 1e9 * causal * np.triu(np.ones_like(scores), 1), axis=1) @ v
            )
        return dense(np.hstack(mixed), f"{name}.out_proj")

    def stack(x, side, memory=None):
        x = x + weights[f"model.{side}.embed_positions.weight"][: len(x)]
        depth = 0
        while f"{(name := f'model.{side}.layers.{depth}')}.fc1.weight" in weights:
            x = x + attend(x, f"{name}.self_attn", causal=memory is not None)
            if memory is not None:
                x = x + attend(x, f"{name}.encoder_attn", memory)
            x = x + dense(
                gelu(dense(norm(x, f"{name}.final_layer_norm"), f"{name}.fc1")), f"{name}.fc2"
            )
            depth += 1
        return norm(x, f"model.{side}.layer_norm")

    memory = stack(
        convolve(convolve(features, "model.encoder.conv1", 1), "model.encoder.conv2", 2), "encoder"
    )
    table = weights["model.decoder.embed_tokens.weight"]
    return stack(table[tokens], "decoder", memory) @ table.T
