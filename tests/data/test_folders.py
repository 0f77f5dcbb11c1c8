from pathlib import Path

import numpy as np
import pytest
from recordings import write_wav

from keras_asr import audio, data


def make(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            write_wav(folder / name, 1)
        else:
            (folder / name).write_text(text, encoding="utf-8")
    return folder


def rows(source):
    return [(Path(u.audio).name, u.text, u.speaker) for u in data.load(source)]


KALDI = {
    "one.wav": None,
    "two.flac": None,
    "wav.scp": "r1 one.wav\nr2\tflac -c -d -s two.flac |\n",
    "text": "\ufeffu1 HELLO  THERE\r\n\r\nu2\r\nu3 007\r\n",
    "segments": "u1 r1 0.0 0.25\nu2 r1 0.5 -1\nu3 r2 0.1 0.2\n",
    "utt2spk": "u1 ann\nu2 ann\nu3 bo\n",
}


def test_kaldi_with_segments(tmp_path):
    corpus = data.load(make(tmp_path, KALDI))
    expected = [
        ("one.wav", "HELLO THERE", "ann"),
        ("one.wav", "", "ann"),
        ("two.flac", "007", "bo"),
    ]
    assert rows(corpus) == expected
    whole = audio.load(tmp_path / "one.wav")
    np.testing.assert_array_equal(corpus[0].samples(), whole[:4000])
    np.testing.assert_array_equal(corpus[1].samples(), whole[8000:])


def test_kaldi_without_segments(tmp_path):
    make(tmp_path, {"my clip.wav": None, "wav.scp": f"u {tmp_path}/my clip.wav", "text": "u hi"})
    assert rows(tmp_path) == [("my clip.wav", "hi", None)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"wav.scp": "r1 sox one.wav -t wav - speed 0.9 |"}, "wav.scp, line 1: commands are not"),
        ({"text": "u1 a\nu9 b"}, "text, line 2: 'u9' is not in segments"),
        ({"text": "u1 a\nu1 b"}, "text, line 2: 'u1' appears twice"),
        ({"segments": "u1 r9 0 1"}, "segments, line 1: 'r9' is not in wav.scp"),
        ({"segments": "u1 r1 0"}, "segments, line 1: expected"),
        ({"segments": "u1 r1 0 soon"}, "segments, line 1: end 'soon'"),
    ],
)
def test_kaldi_mistakes(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        data.load(make(tmp_path, KALDI | change))


def test_librispeech(tmp_path):
    chapter = "dev-clean/19/198/19-198"
    make(tmp_path, {f"{chapter}-0000.flac": None, f"{chapter}.trans.txt": "19-198-0000 IT'S ME\n"})
    assert rows(tmp_path) == [("19-198-0000.flac", "IT'S ME", "19")]


def test_audio_beside_text(tmp_path):
    files = {
        "a.WAV": None,
        "a.TXT": "\ufeffone\r\ntwo\r\n",
        "x/b.1.wav": None,
        "x/b.1.wav.txt": "3",
    }
    make(tmp_path, files | {"README.txt": "notes", "._a.wav": "", "__MACOSX/a.wav": ""})
    (tmp_path / "x" / "loop").symlink_to(tmp_path)
    assert rows(tmp_path) == [("a.WAV", "one two", None), ("b.1.wav", "3", None)]
    write_wav(tmp_path / "c.wav")
    with pytest.raises(ValueError, match=r"1 of 3 audio files have no \.txt .* c\.wav"):
        data.load(tmp_path)


def test_splits_are_never_mixed_by_accident(tmp_path):
    for split in ("train", "test"):
        metadata = f"file_name,transcription\na.wav,{split}\n"
        make(tmp_path / split, {"a.wav": None, "metadata.csv": metadata, "notes.json": "{}"})
    assert rows(tmp_path / "train") == [("a.wav", "train", None)]
    assert [text for _, text, _ in rows(tmp_path / "*" / "*.csv")] == ["test", "train"]
    with pytest.raises(ValueError, match="several manifests"):
        data.load(tmp_path)


def test_nothing_to_read(tmp_path):
    with pytest.raises(ValueError, match="no transcribed audio"):
        data.load(tmp_path)
    for source in (tmp_path / "typo.csv", ""):
        with pytest.raises(FileNotFoundError, match="no such local file"):
            data.load(source)
