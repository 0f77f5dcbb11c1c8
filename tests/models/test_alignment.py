"""`model.align`, against recordings put together at known times and against exhaustive search."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from training import toys

from keras_asr import audio
from keras_asr.decoding.forced_alignment import WILDCARD, ctc_alignment
from keras_asr.sample import SAMPLE


@given(st.lists(st.integers(0, 1), min_size=1, max_size=3), st.integers(0, 1000))
def test_ctc_alignment_is_the_best_of_all_paths(tokens, seed):
    log_probs = log_softmax(np.random.default_rng(seed).uniform(-1, 1, (6, 3)), axis=1)
    paths = [
        path
        for path in itertools.product(range(3), repeat=6)
        if [token for token, _ in itertools.groupby(path) if token != 2] == tokens
    ]
    found, path = ctc_alignment(log_probs, tokens, blank_id=2), np.full(6, 2)
    for token, first, last in zip(tokens, found.first, found.last, strict=True):
        path[first : last + 1] = token
    assert tuple(path) == max(paths, key=lambda path: log_probs[range(6), path].sum())


def test_a_wildcard_takes_the_speech_between_its_neighbours():
    log_probs = log_softmax(20.0 * np.eye(5)[[0, 1, 0, 0, 3, 0, 4, 0, 2]], axis=1)
    found = ctc_alignment(log_probs, [1, WILDCARD, 2], blank_id=0)
    assert (found.first.tolist(), found.last.tolist()) == ([1, 4, 8], [1, 6, 8])


@pytest.mark.parametrize("name", ["las", "whisper"])
def test_words_keep_their_spelling_and_find_their_places(name, request):
    model, speech = request.getfixturevalue(name), audio.load(SAMPLE)
    starts, recording = [1, 17, 41], np.zeros(45 * 16000, np.float32)
    for start in starts:
        recording[start * 16000 :][: len(speech)] = speech
    said = [
        "Enter: five, two — SEVEN nine!",
        "“Enter five 2 seven nine.”",
        "enter five too seven nine",
    ]
    unspoken = "Nobody ever read this long heading aloud. " * 20
    aligned = model.align(recording, "\n".join([*said, unspoken]), 16000)
    assert aligned.text == " ".join([*said, unspoken]).strip()
    words, expected = aligned.words, model.transcribe(SAMPLE).words
    assert " ".join(word.text for word in words) == aligned.text
    times = np.reshape([(word.start, word.end) for word in words[:15]], (3, 5, 2))
    for start, found in zip(starts, times, strict=True):
        np.testing.assert_allclose(found[:2, 0] - start, [x.start for x in expected[:2]], atol=0.2)
        assert found[-1, 1] - start == pytest.approx(expected[-1].end, abs=0.2)
        assert np.all(np.diff(found[:, 0]) > 0.1)
    assert {(word.end - word.start, word.confidence) for word in words[15:]} == {(0, 0)}


def test_bad_and_empty_input(las):
    with pytest.raises(ValueError, match="no word to align"):
        las.align(SAMPLE, " ... ")
    with pytest.raises(ValueError, match="as a string, not list"):
        las.align(SAMPLE, ["enter"])
    [word] = las.align(np.zeros(0, np.float32), "enter", 16000).words
    assert (word.end, word.confidence) == (0, 0)


@pytest.mark.parametrize("ctc", [None, {}])
def test_new_lengths_and_calls_do_not_trace_again(ctc, monkeypatch):
    model, traces = toys.model(ctc=ctc), []
    encode = type(model).encode
    monkeypatch.setattr(type(model), "encode", lambda *a: traces.append(1) or encode(*a))
    for seconds, text in ((1, "a b"), (1.5, "c a b")):
        assert model.align(audio.load(SAMPLE, duration=seconds), text, 16000).text == text
    assert len(traces) == 2  # The first pass, and the forced one.
