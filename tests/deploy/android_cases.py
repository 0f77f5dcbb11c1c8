"""Writes what the Java tests read: `python android_cases.py FOLDER STEP...`.

`expected` and `call_order` are apart so that they can run on the release of LiteRT that Java loads.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import av
import numpy as np
from ai_edge_litert.interpreter import Interpreter

import keras_asr
from keras_asr import audio
from keras_asr.runtime import Recognizer
from keras_asr.sample import SAMPLE, SAMPLE_TEXT
from keras_asr.zoo.cache import exported

LAS, WHISPER = "las_pyramid", "whisper_tiny"
MANDARIN = "我们一起去喝咖啡吧"  # Whisper spells the two characters of 咖啡 with two tokens each.
FIVE_SECONDS = "enter five two seven nine and then go back to the start of the list"

TRANSCRIBED = {
    "las": (LAS, "speech", {}),
    "long": (LAS, "long", {}),
    "whisper": (WHISPER, "speech", {}),
    "silence": (WHISPER, "silence", {}),
    "mandarin": (WHISPER, "mandarin", {"language": "zh-CN"}),
    "translated": (WHISPER, "mandarin", {"language": "zh", "translate": True}),
    "whisper_44100": (WHISPER, "speech_44100", {"sample_rate": 44100}),
    "whisper_48000": (WHISPER, "speech_48000", {"sample_rate": 48000}),
}
STREAMED = {"stream": (LAS, "twice", 1234), "stream_long": (LAS, "long", 35 * 16000)}


def models(folder):
    for name in (LAS, WHISPER):
        shutil.copyfile(exported(name), folder / f"{name}.tflite")


def finetuned(folder):
    model = keras_asr.zoo.load(LAS)
    before = model.get_weights()
    pairs = [(SAMPLE, SAMPLE_TEXT)] * 2
    model.finetune(pairs, validation=pairs, epochs=1)
    assert not all(map(np.array_equal, before, model.get_weights())), "training changed nothing"
    keras_asr.export.to_tflite(model, folder / "finetuned.tflite", quantize="none")
    write(folder / "finetuned.json", described(model.transcribe(SAMPLE)))


def sounds(folder):
    speech, quiet = audio.load(SAMPLE), np.zeros(24000, np.float32)
    five_seconds = synthesised(folder / "five_seconds.wav", FIVE_SECONDS, "en-us")
    clips = {
        "speech": speech,
        "speech_44100": upsampled(speech, 44100),
        "speech_48000": upsampled(speech, 48000),
        "silence": quiet,
        "twice": np.concatenate([quiet, speech, quiet, speech]),
        "long": np.concatenate([speech, quiet] * (65 * 16000 // (len(speech) + len(quiet)))),
        "mandarin": synthesised(folder / "mandarin.wav", MANDARIN, "cmn-latn-pinyin"),
        "five_seconds": five_seconds,
        "five_seconds_48000": upsampled(five_seconds, 48000),
    }
    for name, samples in clips.items():
        np.rint(samples.clip(-1, 1) * 32767).astype("<i2").tofile(folder / f"{name}.pcm")


def expected(folder):
    recognizers = {name: Recognizer(folder / f"{name}.tflite", 1) for name in (LAS, WHISPER)}
    for name, (model, sound, options) in TRANSCRIBED.items():
        samples = np.fromfile(folder / f"{sound}.pcm", "<i2")
        transcript = recognizers[model].transcribe(samples, **{"sample_rate": 16000, **options})
        case = {"model": model, "sound": sound, "options": options}
        write(folder / f"{name}.json", case | described(transcript))
    for name, (model, sound, chunk) in STREAMED.items():
        samples, stream = np.fromfile(folder / f"{sound}.pcm", "<i2"), recognizers[model].stream()
        chunks = np.split(samples, range(chunk, len(samples), chunk))
        updates = [update for part in chunks for update in stream.push(part)] + stream.finish()
        results = [described(update.transcript) | {"final": update.final} for update in updates]
        case = {"model": model, "sound": sound, "chunk": chunk, "updates": results}
        write(folder / f"{name}.json", case)


def call_order(folder):
    """Android's interpreter allocates before it knows an input's size, and addresses by index.

    The stand-in for it uses another native API, so its order of calls is replayed on the original.
    """
    for name, model in (("las", LAS), ("whisper", WHISPER)):
        interpreter = Interpreter(str(folder / f"{model}.tflite"), num_threads=1)
        interpreter.allocate_tensors()
        inputs, outputs = (
            {tensor["name"]: tensor["index"] for tensor in details}
            for details in (interpreter.get_input_details(), interpreter.get_output_details())
        )
        speech = np.fromfile(folder / "speech.pcm", "<i2") / np.float32(32768)
        for samples in (speech[:1], speech[:9000], speech):
            interpreter.resize_tensor_input(inputs["audio"], samples.shape)
            interpreter.allocate_tensors()
            interpreter.set_tensor(inputs["audio"], samples)
            if "language" in inputs:
                interpreter.set_tensor(inputs["language"], np.int32([0]))
            interpreter.invoke()
        text = interpreter.get_tensor(outputs["text"]).tobytes().rstrip(b"\0").decode()
        assert text == json.loads((folder / f"{name}.json").read_text())["text"], text


def synthesised(path, text, voice):
    subprocess.run(["espeak-ng", "-v", voice, "-s", "140", "-w", path, text], check=True)
    return audio.load(path)


def upsampled(samples, rate):
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate = 16000
    resampler = av.AudioResampler("flt", "mono", rate)
    frames = resampler.resample(frame) + resampler.resample(None)
    return np.concatenate([part.to_ndarray()[0] for part in frames])


def described(transcript):
    return asdict(transcript) | {"words": [asdict(word) for word in transcript.words]}


def write(path, content):
    path.write_text(json.dumps(content))


if __name__ == "__main__":
    steps = {step.__name__: step for step in (models, finetuned, sounds, expected, call_order)}
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for step in sys.argv[2:]:
        steps[step](Path(sys.argv[1]))
