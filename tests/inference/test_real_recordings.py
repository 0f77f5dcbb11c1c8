"""What goes wrong with real recordings, through the Keras model and its default export."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from hard_recordings import RATE, film, joined, phrase, spoken, tune

import keras_asr
from keras_asr import data
from keras_asr.decoding.options import SearchOptions
from keras_asr.evaluation import metrics
from keras_asr.inference.fallback import Draft
from keras_asr.inference.pack import Packed
from keras_asr.inference.request import Request
from keras_asr.models.recognizer import _compiled
from keras_asr.runtime import Recognizer
from keras_asr.runtime.language import PREVIOUS

FIVE = slice(5600, 12800)
IN_KERAS = [pytest.param(name, marks=pytest.mark.full) for name in ("whisper", "las")]


def opened(request):
    model = request.getfixturevalue(request.param)
    return Recognizer(model, 1) if request.param.endswith("tflite") else model


@pytest.fixture(scope="module", params=["whisper_tflite", "whisper"])
def tiny(request):
    return opened(request)


@pytest.fixture(scope="module", params=["whisper_tflite", "las_tflite", *IN_KERAS])
def model(request):
    return opened(request)


def error_rate(reference, text):
    return metrics.word_errors(*(metrics.normalize(x, "english") for x in (reference, text))).rate


def test_find_speech_gives_each_stretch_at_any_volume_in_keras_and_tflite(las, las_tflite):
    samples, spans = joined([phrase() * gain for gain in (1, 0.03, 1, 0.1)], [3, 1, 13.5, 25])
    found = Recognizer(las_tflite).find_speech(samples, RATE)
    np.testing.assert_allclose(found, spans, atol=0.15)
    np.testing.assert_allclose(las.find_speech(samples, RATE), found, atol=0.021)
    assert las.find_speech(np.zeros(0), RATE) == las.find_speech(tune(0), RATE) == []


def test_words_and_cues_lie_on_the_speech(model):
    rows = spoken("en", 4)
    samples, spans = joined([row.samples() for row in rows], [2, 1, 10, 3])
    transcript = model.transcribe(samples, RATE)
    for parts in (transcript.words, transcript.segments):
        assert all(a.end <= b.start for a, b in itertools.pairwise(parts))
        assert all(any(a - 0.1 <= x.start < x.end <= b + 0.1 for a, b in spans) for x in parts)
    for row, (start, end) in zip(rows, spans, strict=True):
        inside = [word for word in transcript.words if start <= word.start < end]
        assert len(inside) == pytest.approx(len(row.text.split()), rel=0.25)


@pytest.mark.parametrize(
    ("tracks", "starts"),
    [([[(5, 2)]], [5]), ([[(0, 2), (9, 2)]], [0, 9]), ([[(1, 2)], [(6, 2)]], [6])],
    ids=["late start", "gap", "default track"],
)
def test_words_have_the_containers_times(model, tracks, starts, tmp_path):
    path = tmp_path / "film.mkv"
    film(path, "aac", RATE, *tracks, default=len(tracks) - 1, sound=lambda *_: phrase())
    cues = model.transcribe(path).segments
    np.testing.assert_allclose([cue.start for cue in cues], starts, atol=0.2)


def test_a_speaker_30_decibels_down_is_kept(model, corpora):
    rows = data.load(corpora / "librispeech_sample/test.jsonl")
    clips = [row.samples() for row in rows]
    samples, _ = joined([clip * 10 ** (-1.5 * (i % 2)) for i, clip in enumerate(clips)], 0.3)
    reference = " ".join(row.text for row in rows)
    alone = error_rate(reference, " ".join(map(str, model.transcribe(clips, RATE))))
    assert error_rate(reference, model.transcribe(samples, RATE).text) <= alone + 0.03


def test_music_is_not_text_and_speech_over_it_is(model):
    assert [t.text for t in model.transcribe([tune(seed) for seed in range(3)], RATE)] == [""] * 3
    [row], music = spoken("en", 1), tune(1)
    speech = np.pad(row.samples(), (2 * RATE, 0))
    music *= row.samples().std() / music.std() / 4
    music[: len(speech)] += speech
    clean = error_rate(row.text, model.transcribe(speech, RATE).text)
    assert error_rate(row.text, model.transcribe(music, RATE).text) <= clean + 0.3


@pytest.mark.parametrize(("times", "pause"), [(2, 0.3), (3, 1), (6, 0.5), (10, 0.3)])
def test_a_phrase_is_written_as_often_as_it_is_said(model, times, pause):
    samples, _ = joined([phrase()] * times, pause)
    assert model.transcribe(samples, RATE).text.lower().count("enter") == times


def test_a_word_said_four_times_is_no_loop(model):
    samples, _ = joined([phrase()[FIVE]] * 4, 0.25)
    text = model.transcribe(samples, RATE, language="en").text.lower()
    assert text.count("five") + text.count("5") == 4


def test_a_short_word_cut_tightly_gives_text(model):
    assert model.transcribe(phrase()[:5600], RATE).text


def test_each_sentence_comes_out_in_its_language(tiny):
    rows = [*spoken("en", 1), *spoken("zh", 1), *spoken("en", 2)[1:]]
    samples, spans = joined([row.samples() for row in rows], 0.3)
    words = tiny.transcribe(samples, RATE).words
    for row, (start, end) in zip(rows, spans, strict=True):
        text = " ".join(word.text for word in words if start <= word.start < end)
        assert len(text.split()) >= len(row.text.split()) / 2
        assert text.isascii() == (row.language == "en")


def test_a_recording_in_one_language_stays_in_it(tiny):
    samples, _ = joined(
        [row.samples() for row in spoken("sv", 3)] + [phrase()[:5600]], [0, 0, 0, 19]
    )
    assert tiny.transcribe(samples, RATE).text == tiny.transcribe(samples, RATE, language="sv").text


@pytest.mark.parametrize("phrases", [(), ("yes", "no")])
def test_a_window_is_tried_in_a_second_language_unless_there_are_phrases(whisper, phrases):
    listed = SearchOptions(phrases=phrases, hotwords=() if phrases else ("Keras",))
    table = _compiled(whisper.tokenizer, listed).table
    one, none = tf.ones([1], tf.int32), dict.fromkeys(Draft._fields)
    doubtful = Draft(**none)._replace(
        request=Request.read(one * PREVIOUS),
        packed=Packed(None, one * RATE, None),
        count=one * 9,
        language=one,
        heard=one * 3,
        confidence=tf.constant([0.2]),
    )
    rival, _ = whisper.pipeline(SearchOptions(), table).rivalry(doubtful)
    assert rival.numpy().tolist() == [0 if phrases else 3]


def test_a_prompt_sets_the_spelling_in_keras_and_in_an_export(whisper, sample, tmp_path):
    prompt = "Dial four, one, eight, three. Enter six, three, one, four."
    assert "five" not in whisper.transcribe(sample).text
    assert "five" in whisper.transcribe(sample, prompt=prompt).text
    path = keras_asr.export.to_tflite(whisper, tmp_path / "model.tflite", prompt=prompt)
    assert "five" in Recognizer(path).transcribe(sample).text
    with pytest.raises(ValueError, match="takes up to 223"):
        whisper.transcribe(sample, prompt="word " * 300)


def test_a_stream_ends_an_utterance_after_its_own_pause_alone(las_tflite):
    samples, _ = joined([phrase()] * 3 + [np.zeros(1)], [0.5, 0.9, 2.5, 2.5])
    for pause, counts in ((0.6, [1, 1, 1]), (1.5, [2, 1])):
        stream = Recognizer(las_tflite).stream(pause=pause)
        updates = [u for chunk in np.array_split(samples, 100) for u in stream.push(chunk)]
        assert [u.text.count("seven") for u in updates if u.final] == counts
        assert stream.finish() == []
