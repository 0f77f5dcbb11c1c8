import os
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest

import keras_asr
from keras_asr import audio
from keras_asr.runtime import Recognizer

EXAMPLES = Path(__file__).parents[2] / "export"


def run_with_only(packages, folder, *arguments, sound=b""):
    """Run Python with nothing installed but these folders and files."""
    site = folder / "site"
    site.mkdir()
    for package in packages:
        (site / package.name).symlink_to(package)
    environment = os.environ | {"PYTHONPATH": str(site)}
    command = [sys.executable, "-S", *arguments]
    return subprocess.check_output(command, env=environment, input=sound).decode().splitlines()


def installed(*names):
    found = [distribution(name) for name in names]
    tops = {(package, file.parts[0]) for package in found for file in package.files}
    return [Path(package.locate_file(top)) for package, top in tops if top != ".."]


@pytest.mark.parametrize("model", ["las_tflite", "whisper_tflite"])
def test_the_plain_interpreter_needs_only_litert_and_numpy(model, request, sample, tmp_path):
    path, clip = request.getfixturevalue(model), tmp_path / "clip.wav"
    recognizer, speech = Recognizer(path, threads=1), audio.load(sample)
    quiet = np.zeros(recognizer.info["window"] if model == "las_tflite" else 0, np.float32)
    clip.write_bytes(audio.to_wav(np.concatenate([speech, quiet, speech])))
    packages = installed("ai-edge-litert", "numpy")
    lines = run_with_only(packages, tmp_path, EXAMPLES / "plain_interpreter.py", path, clip)
    assert " ".join(lines).split() == recognizer.transcribe(clip).text.split() != []


def test_the_runtime_needs_only_its_listed_requirements(las_tflite, sample, tmp_path):
    listed = (EXAMPLES / "runtime_only" / "requirements.txt").read_text().splitlines()
    packages = installed(*(line for line in listed if not line.startswith("#")))
    packages.append(Path(keras_asr.__file__).parent)
    sound = np.int16(audio.load(sample) * 32767)
    script = EXAMPLES / "runtime_only" / "listen.py"
    lines = run_with_only(packages, tmp_path, script, las_tflite, sound=sound.tobytes())
    assert lines == [Recognizer(las_tflite).transcribe(sound, 16000).text]
