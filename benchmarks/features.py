"""Every feature through every interface, on a small and a large input, in processor seconds."""

import argparse
import contextlib
import functools
import itertools
import resource
import sys
import tempfile
import wave
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from harness import Table, last_json, median, run

import keras_asr
from keras_asr.audio import SAMPLE_RATE
from keras_asr.export.saved_model import load_engine
from keras_asr.runtime import Recognizer
from keras_asr.zoo.cache import exported

FILES = 100
MANIFEST_ROWS = 100_000
STREAM_SECONDS = 30
PHRASES = ["stop", "go left", "go right", "set a timer for {number} minutes"]
HOTWORDS = ["".join(x) for x in itertools.product("bdfgklmnpt", "aeiou", "lmnrs", "aeio")]
LONG_FILE = """
import json
from harness import peak_megabytes, seconds
from keras_asr.runtime import Recognizer
recognizer = Recognizer(sys.argv[1], threads=1)
elapsed = seconds(lambda: recognizer.transcribe(sys.argv[2]))
print(json.dumps({"seconds": elapsed, "megabytes": peak_megabytes()}))
"""

type Job = Callable[[], object] | None


def write_wav(path: Path, parts: Iterable[np.ndarray]) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for part in parts:
            file.writeframes(np.int16(part.clip(-1, 1) * 32767).tobytes())
    return path


def cost(job: Callable[[], object]) -> float:
    def used() -> float:
        whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        return sum(x.ru_utime + x.ru_stime for x in map(resource.getrusage, whose))

    started = used()
    job()
    return used() - started


def compare_lengths(model: Path, speech: np.ndarray, folder: Path) -> None:
    table, hour = Table(["Hours", "Seconds", "Peak MB"]), np.resize(speech, (3600, SAMPLE_RATE))
    for hours in (1, 10):
        long = write_wav(folder / "long.wav", (part for _ in range(hours) for part in hour))
        script = f"import sys; sys.path.append({str(Path(__file__).parent)!r}){LONG_FILE}"
        measured = last_json(run(sys.executable, "-c", script, model, long, threads=1))
        table.row(hours, *(f"{value:.0f}" for value in measured.values()))


def sweep(name: str, corpus: Sequence[keras_asr.data.Utterance], folder: Path) -> None:
    table = Table(["Processor seconds", "Keras", "SavedModel", "TFLite", "Command line, from cold"])

    def row(label: str, *jobs: Job, repeats: int = 1) -> None:
        times = [job and median(cost(job) for _ in range(repeats)) for job in jobs]
        table.row(
            label, *(f"{x:.3g}" if x is not None else "" for x in [*times, None, None, None][:4])
        )

    def command(*arguments: object) -> Job:
        program = (sys.executable, "-m", "keras_asr", *arguments)
        return lambda: run(*program, "--model", path, "--threads", 1, "--language", "en", threads=1)

    def through(audio: list[Path], *arguments: object, **search: object) -> list[Job]:
        """A SavedModel takes no options when it runs."""
        ours, theirs = (
            functools.partial(x.transcribe, audio, language="en", **search) for x in (model, file)
        )
        english = served.language_input("en", False)
        serving = None if search else lambda: served.transcribe(audio, None, english)
        return [ours, serving, theirs, command("transcribe", *audio, *arguments)]

    def both(job: Callable[[keras_asr.SpeechRecognizer | Recognizer], object]) -> list[Job]:
        return [lambda: job(model), None, lambda: job(file)]

    def stream(**lists: object) -> None:
        listener = file.stream(SAMPLE_RATE, language="en", **lists)
        for chunk in np.split(speech[: STREAM_SECONDS * SAMPLE_RATE], 10 * STREAM_SECONDS):
            listener.push(chunk)
        listener.finish()

    speech = np.concatenate([x.samples() for x in corpus])
    text, minutes = (
        " ".join(x.text for x in corpus),
        f"{len(speech) / SAMPLE_RATE / 60:.0f} minutes",
    )
    short = min(corpus, key=lambda x: abs(x.seconds - 3))
    long, clip = write_wav(folder / "long.wav", [speech]), folder / "clip.wav"
    write_wav(clip, [short.samples()])
    long.with_suffix(".txt").write_text(text)
    seconds = np.split(speech[: FILES * SAMPLE_RATE], FILES)
    files = [write_wav(folder / f"{number}.wav", [x]) for number, x in enumerate(seconds)]
    path, saved, made = folder / "model.tflite", folder / "saved", []

    row("Loading, after importing TensorFlow", lambda: made.append(keras_asr.zoo.load(name)))
    model = made.pop()
    row("First call, 3 s", lambda: model.transcribe(clip, language="en"))
    row(
        "Export, with its check",
        None,
        lambda: keras_asr.export.to_saved_model(model, saved),
        lambda: keras_asr.export.to_tflite(model, path),
    )
    row(
        "Opening the export",
        None,
        lambda: made.append(load_engine(saved, model)),
        lambda: made.append(Recognizer(path, threads=1)),
    )
    served, file = made
    row("3 s", *through([clip]), repeats=5)
    row(f"{minutes}, as subtitles", *through([long], "--format", "srt"))
    row(f"{FILES} files of 1 s", *through(files))
    row(f"{minutes}, detecting the language", *both(lambda x: x.transcribe(long)))
    row("`find_speech`, 3 s", *both(lambda x: x.find_speech(clip)), repeats=5)
    row(f"`find_speech`, {minutes}", *both(lambda x: x.find_speech(long)))
    phrases = [part for phrase in PHRASES for part in ("--phrase", phrase)]
    row("Phrases, 3 s", *through([clip], *phrases, phrases=PHRASES), repeats=3)
    hotwords = [part for word in HOTWORDS for part in ("--hotword", word)]
    label = f"{len(HOTWORDS):,} hotwords"
    row(f"{label}, 3 s", *through([clip], *hotwords, hotwords=HOTWORDS), repeats=3)
    row(f"{label}, {minutes}", *through([long], hotwords=HOTWORDS)[:3])
    row("Five alternatives, 3 s", through([clip], alternatives=5)[0], repeats=3)
    with contextlib.suppress(ValueError):  # Whisper alone takes one.
        row("A prompt, 3 s", through([clip], prompt="Names: Ngozi, Siobhan.")[0], repeats=3)
    row(f"Dictation, a stream of {STREAM_SECONDS} s", None, None, stream)
    row("Commands, the same stream", None, None, lambda: stream(phrases=PHRASES))
    row("`align`, 3 s", lambda: model.align(clip, short.text, language="en"), repeats=3)
    row(f"`align`, {minutes}", lambda: model.align(long, text, language="en"))
    labelling = command("label", long, "--out", folder / "labels.jsonl")
    row(f"`label`, {minutes}", None, None, None, labelling)
    scoring = both(lambda x: keras_asr.evaluate(x, list(corpus), language="en"))
    row(f"`evaluate`, {minutes}", *scoring)
    rows = (f"{files[number % FILES].name},some words,1.0\n" for number in range(MANIFEST_ROWS))
    (manifest := folder / "rows.csv").write_text("audio,text,duration\n" + "".join(rows))
    row(f"Reading a manifest of {MANIFEST_ROWS:,} rows", lambda: keras_asr.data.load(manifest))


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="English speech, whose first utterances are joined")
    parser.add_argument("--model", default="las_pyramid")
    parser.add_argument("--minutes", type=float, default=5, help="of the large input")
    parser.add_argument("--ten-hours", action="store_true", help="only compare one hour with ten")
    options = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    corpus = keras_asr.data.load(options.data)
    if options.ten_hours:
        speech = np.concatenate([x.samples() for x in corpus])
        compare_lengths(exported(options.model), speech, folder)
        return
    count = np.searchsorted(np.cumsum([x.seconds for x in corpus]), 60 * options.minutes) + 1
    sweep(options.model, corpus[:count], folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
