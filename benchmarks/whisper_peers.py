"""Whisper's speed, accuracy and memory beside its peers', on the same weights and threads."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Table, last_json, median, run

from keras_asr import data, metrics
from keras_asr.sample import SAMPLE

SYSTEMS = Path(__file__).with_name("systems.py")
LONG_SECONDS = 600


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="English speech")
    parser.add_argument("--size", default="tiny")
    parser.add_argument("--every", type=int, default=1, help="take one utterance in so many")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--keras", action="store_true", help="time the Keras model too")
    parser.add_argument("--long", action="store_true", help="add ten minutes of joined utterances")
    parser.add_argument("--peer-python", default=sys.executable, help="one that has faster-whisper")
    parser.add_argument("--faster-whisper", help="a converted model; by default its own download")
    parser.add_argument("--whisper-cpp", metavar="PROGRAM:WEIGHTS")
    options = parser.parse_args()

    name, model = f"whisper_{options.size}", folder / "model.tflite"
    command = (sys.executable, "-m", "keras_asr")
    export = run(*command, "export", "--model", name, "--out", model).seconds
    cold = median(run(*command, "transcribe", "--model", model, SAMPLE).seconds for _ in range(5))
    print(
        f"{name}: {model.stat().st_size / 1e6:.1f} MB, exported in {export:.0f} s, "
        f"first text in {cold:.2f} s"
    )

    corpus = data.load(options.data)[:: options.every]
    clips, texts = [u.samples() for u in corpus], [u.text for u in corpus]
    inputs = {f"{len(clips)} utterances": (clips, texts)}
    if options.long:
        count = int(np.searchsorted(np.cumsum(list(map(len, clips))), LONG_SECONDS * 16000)) + 1
        inputs[f"first {count}, joined"] = (
            [np.concatenate(clips[:count])],
            [" ".join(texts[:count])],
        )

    table = Table(["Input", "System", "Threads", "Seconds", "× faster-whisper", "WER %", "Peak MB"])
    for label, (sounds, references) in inputs.items():
        np.savez(folder / "clips.npz", *sounds)
        for threads in options.threads:
            systems = {"faster_whisper": options.faster_whisper or options.size, "tflite": model}
            if options.whisper_cpp:
                systems["whisper_cpp"] = options.whisper_cpp
            if options.keras and threads == max(options.threads) and len(sounds) > 1:
                systems |= {"keras_loop": name, "keras_list": name}
            results = {}
            for system, weights in systems.items():
                python = options.peer_python if system == "faster_whisper" else sys.executable
                result = results[system] = last_json(
                    run(
                        python,
                        SYSTEMS,
                        system,
                        weights,
                        threads,
                        folder / "clips.npz",
                        threads=threads,
                    )
                )
                ratio = results["faster_whisper"]["seconds"] / result["seconds"]
                wer = f"{error_rate(references, result['texts']):.2f}"
                if options.long and len(sounds) > 1:
                    separately = error_rate(references[:count], result["texts"][:count])
                    wer += f" (first {count}: {separately:.2f})"
                table.row(
                    label,
                    system,
                    threads,
                    f"{result['seconds']:.1f}",
                    f"{ratio:.1f}",
                    wer,
                    f"{result['megabytes']:.0f}",
                )


def error_rate(references: list[str], texts: list[str]) -> float:
    pairs = (
        [metrics.normalize(x, "english") for x in pair]
        for pair in zip(references, texts, strict=True)
    )
    return 100 * metrics.total(metrics.word_errors(*pair) for pair in pairs).rate


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
