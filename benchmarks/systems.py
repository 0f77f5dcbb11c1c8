"""One recogniser in a process of its own: `systems.py SYSTEM MODEL THREADS CLIPS.npz`.

Prints its texts, seconds and memory as JSON. Each decodes greedily, in English, without fallbacks.
The peers write timestamp tokens only for long audio, where they lose text without them. Loading the
model and a first call are left out of `seconds`.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import peak_megabytes

LONG = 60 * 16000
Transcriber = Callable[[list[np.ndarray]], list[str]]


def tflite(model: str, threads: int) -> Transcriber:
    from keras_asr.runtime import Recognizer

    recognizer = Recognizer(model, threads)
    return lambda clips: [t.text for t in recognizer.transcribe(clips, 16000, language="en")]


def keras_list(model: str, threads: int) -> Transcriber:
    import keras_asr

    loaded = keras_asr.zoo.load(model)
    return lambda clips: [t.text for t in loaded.transcribe(clips, 16000, language="en")]


def keras_loop(model: str, threads: int) -> Transcriber:
    transcribe = keras_list(model, threads)
    return lambda clips: [transcribe([clip])[0] for clip in clips]


def faster_whisper(model: str, threads: int) -> Transcriber:
    from faster_whisper import WhisperModel

    loaded = WhisperModel(model, "cpu", compute_type="int8", cpu_threads=threads)

    def transcribe(clip: np.ndarray) -> str:
        segments, _ = loaded.transcribe(
            clip,
            "en",
            beam_size=1,
            temperature=0,
            without_timestamps=len(clip) < LONG,
            condition_on_previous_text=False,
        )
        return "".join(segment.text for segment in segments)

    return lambda clips: list(map(transcribe, clips))


def whisper_cpp(model: str, threads: int) -> Transcriber:
    """`model` is PROGRAM:WEIGHTS. One command takes all clips, so its time includes one load."""
    program, weights = model.split(":")

    def transcribe(clips: list[np.ndarray]) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/{number}.wav" for number in range(len(clips))]
            for path, clip in zip(paths, clips, strict=True):
                with wave.open(path, "wb") as file:
                    file.setparams((1, 2, 16000, 0, "NONE", ""))
                    file.writeframes(np.int16(clip * 32767).tobytes())
            options = f"-t {threads} -l en -bs 1 -bo 1 -mc 0 -nf -otxt".split()
            options += ["-nt"] * (len(clips[0]) < LONG)
            subprocess.run(
                [program, "-m", weights, *options, *paths], check=True, capture_output=True
            )
            return [Path(f"{path}.txt").read_text("utf-8") for path in paths]

    return transcribe


def main(system: str, model: str, threads: str, path: str) -> None:
    transcribe = globals()[system](model, int(threads))
    stored = np.load(path)
    transcribe([stored[stored.files[0]][:32000]])
    # Batching needs all the clips at once. The others hold one, so memory shows the recogniser.
    groups = (
        [stored.files] if system in ("keras_list", "whisper_cpp") else [[f] for f in stored.files]
    )
    texts, seconds = [], 0.0
    for group in groups:
        clips = [stored[name] for name in group]
        started = time.perf_counter()
        texts += transcribe(clips)
        seconds += time.perf_counter() - started
    megabytes = peak_megabytes()
    if system == "whisper_cpp":
        megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    print(json.dumps({"texts": texts, "seconds": seconds, "megabytes": megabytes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
