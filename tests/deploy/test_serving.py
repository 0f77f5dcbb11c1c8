import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import pytest
from tensorflow.core.framework.types_pb2 import DT_INT16, DT_INT32
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import keras_asr
from keras_asr import audio

CLIENT = Path(__file__).parents[2] / "export" / "serving_client.py"


@contextmanager
def served(model, folder):
    keras_asr.export.to_saved_model(model, folder / "1")
    command = [sys.executable, Path(__file__).with_name("model_server.py"), folder / "1", "70"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1/models/asr"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def url(las, tmp_path_factory):
    with served(las, tmp_path_factory.mktemp("serving")) as url:
        yield url


def test_a_saved_model_does_not_compact_its_language_model_at_every_step(url, tmp_path_factory):
    [path] = tmp_path_factory.getbasetemp().glob("serving0/**/saved_model.pb")
    functions = SavedModel.FromString(path.read_bytes()).meta_graphs[0].graph_def.library.function
    casts = {node.attr["DstT"].type for f in functions for node in f.node_def if node.op == "Cast"}
    assert DT_INT32 in casts
    assert DT_INT16 not in casts


def predict(url, **inputs):
    with urlopen(f"{url}:predict", json.dumps({"inputs": inputs}).encode()) as response:
        return json.load(response)["outputs"]


def batch(clips, padding=0.0):
    lengths = [len(clip) for clip in clips]
    rows = [clip.tolist() + [padding] * (max(lengths) - len(clip)) for clip in clips]
    return {"audio": rows, "lengths": lengths}


def assert_says(outputs, transcripts):
    assert outputs["text"] == [transcript.text for transcript in transcripts]
    assert outputs["language"] == [transcript.language or "" for transcript in transcripts]
    confidences = [transcript.confidence for transcript in transcripts]
    assert outputs["confidence"] == pytest.approx(confidences, abs=0.01)


def run_client(url, *paths):
    return subprocess.check_output([sys.executable, CLIENT, url, *paths], text=True).splitlines()


def test_a_padded_batch_of_any_lengths_says_what_keras_says(las, url, sample):
    speech = audio.load(sample)
    long = np.concatenate([speech, np.zeros(las.window - len(speech) // 2, np.float32), speech])
    clips = [speech[:20000], long, speech[:0], 0 * speech, speech]
    transcripts = las.transcribe(clips, 16000)
    assert transcripts[1].words[-1].end > las.window / 16000
    assert_says(predict(url, **batch(clips, padding=float("nan"))), transcripts)


def test_a_batch_without_sound_has_no_text(url):
    assert predict(url, audio=[[], []], lengths=[0, 0])["text"] == ["", ""]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"audio": [[0.0], [0.0]], "lengths": [1]}, "one value for each row"),
        ({"audio": [[0.0]], "lengths": [2]}, "between 0 and the width"),
        ({"audio": [[0.0]], "lengths": [-1]}, "between 0 and the width"),
        ({"audio": [[12000.0]], "lengths": [1]}, "divide 16-bit samples"),
        ({"audio": [[float("nan")]], "lengths": [1]}, "audio must lie in"),
    ],
)
def test_a_bad_request_is_named(url, inputs, message):
    with pytest.raises(HTTPError) as refusal:
        predict(url, **inputs)
    assert message in json.load(refusal.value)["error"]


def test_the_example_client(las, url, sample, tmp_path):
    short = tmp_path / "short.wav"
    short.write_bytes(audio.to_wav(audio.load(sample)[:20000]))
    assert run_client(url, short, sample) == [t.text for t in las.transcribe([short, sample])]


def test_the_client_keeps_within_the_time_limit_and_cuts_no_word(las, url, sample, tmp_path):
    speech, long = audio.load(sample), tmp_path / "long.wav"
    # The second utterance spans the 60th second, and the whole is more than the server takes.
    parts = [speech, np.zeros(58 * 16000 - len(speech)), speech, np.zeros(15 * 16000)]
    long.write_bytes(audio.to_wav(np.concatenate(parts)))
    assert run_client(url, long) == [las.transcribe(long).text]
    whole = subprocess.run([sys.executable, CLIENT, url, long, "--seconds=99"], capture_output=True)
    assert b"--rest_api_timeout_in_ms" in whole.stderr


def test_a_folder_of_other_files_is_kept(las, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="other files"):
        keras_asr.export.to_saved_model(las, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.full
def test_whisper_takes_a_language_for_each_row(whisper, sample, tmp_path):
    speech, german = audio.load(sample), whisper.config.languages.index("de") + 1
    clips = [speech, speech[:30000], 0 * speech]
    with served(whisper, tmp_path) as url:
        outputs = predict(url, **batch(clips), language=[0, german, german])
        assert run_client(url, sample) == outputs["text"][:1]
        with pytest.raises(HTTPError) as refusal:
            predict(url, **batch([speech]), language=[500])
        assert "language must be" in json.load(refusal.value)["error"]
    detected = whisper.transcribe(clips[:1], 16000)
    assert_says(outputs, detected + whisper.transcribe(clips[1:], 16000, language="de"))
