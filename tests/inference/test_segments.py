"""Segments, packing, timestamps and fallback checks, on made-up speech probabilities."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_asr.inference.detect_speech import LEAD, TAIL, find_segments, trailing_pause, window_end
from keras_asr.inference.fallback import Draft, repetition, skipped_speech
from keras_asr.inference.pack import pack
from keras_asr.inference.timestamps import timestamps
from keras_asr.vad import FRAME

# The frames of a pause, then of speech, and so on.
LAYOUTS = st.lists(st.tuples(st.integers(12, 90), st.integers(8, 60)), min_size=1, max_size=5)


def window(layout, levels=(0.1,), after=30):
    """Segments, the samples, and each stretch's first frame and the one after its last."""
    edges = np.cumsum(np.ravel(layout)).reshape(-1, 2)
    probability, amplitude = np.zeros((2, edges[-1, 1] + after), np.float32)
    for (start, end), level in zip(edges, itertools.cycle(levels)):
        probability[start:end], amplitude[start:end] = 0.99, level
    found = find_segments(
        tf.constant(probability[None]), tf.constant([len(amplitude)]), amplitude[None] ** 2
    )
    return found, tf.constant(np.repeat(amplitude, FRAME)[None]), edges


@given(LAYOUTS)
def test_segments_are_the_runs_of_speech(layout):
    found, audio, edges = window(layout)
    bounds = np.unique(np.stack([found.start[0], found.end[0]], axis=1), axis=0)
    np.testing.assert_array_equal(bounds, edges)
    pauses = found.inner_pauses().numpy()[0]
    assert pauses[pauses > 0].tolist() == [pause for pause, _ in layout[1:]]
    assert int(trailing_pause(found, tf.shape(audio)[1:])[0]) == 30 * FRAME


def test_a_short_pause_is_closed_and_a_blip_is_not_speech():
    found, *_ = window([(20, 30), (6, 30), (60, 2)])
    assert (int(found.count[0]), found.start[0, 0], found.end[0, 0]) == (1, 20, 86)


def test_a_full_window_ends_in_a_long_pause_and_an_endpoint_in_the_first():
    found, audio, _ = window([(0, 100), (30, 200), (40, 100), (14, 116)], after=0)
    lengths = tf.shape(audio)[1:]

    def end(size, endpoint=None):
        return int(window_end(found, lengths, size * FRAME, endpoint)[0]) // FRAME

    assert (end(601), end(600), end(601, 0.5)) == (600, 370 - LEAD, 130 - LEAD)


@given(LAYOUTS, st.lists(st.sampled_from([0.5, 0.05, 0.016]), min_size=1, max_size=3))
def test_packing_keeps_all_speech_drops_long_pauses_and_levels(layout, levels):
    found, audio, edges = window(layout, levels)
    packed = pack(audio, found, tf.shape(audio)[1:])
    wanted = sorted({f for start, end in edges for f in range(start - LEAD, end + TAIL)})
    assert packed.sources.numpy()[0].tolist() == wanted
    assert int(packed.lengths[0]) == len(wanted) * FRAME
    sounding = packed.audio.numpy()[packed.audio > 0]
    assert len(sounding) == FRAME * sum(speech for _, speech in layout)
    assert sounding.min() >= 0.49 * sounding.max()


@given(LAYOUTS, st.lists(st.tuples(st.integers(0, 200), st.booleans()), min_size=1, max_size=12))
def test_no_word_spans_a_pause_or_overlaps_another(layout, tokens):
    found, audio, edges = window(layout)
    consumed, count = tf.shape(audio)[1:], len(tokens)
    frames, starts_word = np.int32([*tokens, (0, 0), (0, 0)]).T
    starts_word[0] = 1
    spans = tf.constant(np.repeat(np.float32(frames)[None, :, None], 3, axis=2))
    packed = pack(audio, found, consumed)
    times = timestamps(
        spans, tf.constant([count]), starts_word[None], 0.04, 0.1, packed, found, consumed
    )
    start, end = times.start.numpy()[0, :count], times.end.numpy()[0, :count]
    assert np.all(start <= end)
    assert np.all(end[:-1] <= start[1:])
    for first, stop in itertools.pairwise([*np.flatnonzero(starts_word), count]):
        assert any(a <= start[first] and end[stop - 1] <= b for a, b in edges)


def cut(check, tokens, anchors):
    """The frame at which `check` would cut stretches at 20-80, 110-170 and 200-500; or 0."""
    found, *_ = window([(20, 60), (30, 60), (30, 300)])
    tokens, anchors, count = (tf.constant([x]) for x in ([*tokens, 0], [*anchors, 0], len(tokens)))
    draft = Draft(None, found, found.speech, None, None, tokens, anchors, count, *[None] * 4)
    return int(found.best_cut(check(draft))[0]) // FRAME


LAST = list(range(210, 500, 40))


@pytest.mark.parametrize(
    ("anchors", "frames"),
    [
        ([30, 60, 120, 150, *LAST], [0]),
        ([30, 60, *LAST], [110 - LEAD]),
        ([120, 150, *LAST], [110 - LEAD]),
        ([30, 60, 120, 150], [200 - LEAD]),
        ([30, 60, 120, 150, 210, 250, 290], range(275, 330)),
        ([30, 60, 120, 125, *LAST[1:]], [200 - LEAD]),
        ([], [110 - LEAD]),
    ],
)
def test_skipped_speech_is_cut_off(anchors, frames):
    assert cut(skipped_speech, range(1, len(anchors) + 1), anchors) in frames


def test_a_repetition_is_cut_between_its_copies_only_at_a_pause():
    anchors = [30, 50, 70, 120, 140, 160, 210, 250, 290]
    assert cut(repetition, [1, 2, 3, 4, 5, 6, 7, 8, 9], anchors) == 0
    assert cut(repetition, [1, 2, 3, 1, 2, 3, 7, 8, 9], anchors) == 110 - LEAD
    assert cut(repetition, [1, 2, 3, 4, 5, 6, 4, 5, 6], anchors) == 200 - LEAD
    assert cut(repetition, [1, 2, 1, 2], [300, 340, 380, 420]) == 0


@pytest.mark.parametrize(("frames", "count"), [(50, 1), (74, 1), (75, 0), (250, 0)])
def test_a_clip_as_short_as_a_word_needs_less_confidence(frames, count):
    probability = np.zeros((1, frames), np.float32)
    probability[0, 15:35] = 0.8
    assert find_segments(probability, tf.constant([frames]), probability).count[0] == count
