"""The loop over attempts, with a scripted model."""

import numpy as np
import tensorflow as tf

from keras_asr.inference.attempts import Findings, Plan, until_settled

ENGLISH, GERMAN = 1, 2
SILENT, CLEAN, FAULTY, HOPELESS, FOREIGN, MIXED, ACCENTED, SWITCHED, MUMBLED = range(9)


def settle(kinds):
    """Each row's last (kind, samples, full rate), and the kinds that each attempt was given."""
    calls = []

    def attempt(windows, plan):
        kind, samples, detects = (np.asarray(x) for x in (windows, plan.consumed, plan.cut > 0))
        calls.append(kind.tolist())
        whole = samples == 800
        language = np.where((kind == FOREIGN) | ((kind == MIXED) & detects), GERMAN, ENGLISH)
        fault = samples // 2 * ((kind == HOPELESS) | ((kind == FAULTY) & whole))
        change = 300 * (np.isin(kind, [MIXED, ACCENTED, SWITCHED]) & whole)
        found = (tf.constant(x, tf.int32) for x in (language, language - 1, fault, change))
        told = np.asarray(plan.rival) * ~detects
        confidence = np.float32(np.where((kind == SWITCHED) & (told > 0), 0.9, 0.3))
        rival = np.int32(GERMAN * np.isin(kind, [SWITCHED, MUMBLED]) * ~detects)
        doubts = map(tf.constant, (confidence, rival, 1.5 * confidence))
        outputs = tf.stack([kind, samples, plan.full_rate + 10 * told], 1)
        return outputs, Findings(*found, plan.suspect, *doubts)

    kinds = tf.constant(kinds)
    speech = tf.cast(kinds != SILENT, tf.float32)[:, None]
    plan = Plan.first(speech, tf.fill(kinds.shape, 800), tf.zeros_like(kinds))
    outputs = until_settled(attempt, kinds, plan, tf.zeros([len(kinds), 3], tf.int32), 1)
    return outputs.numpy().tolist(), calls


def test_only_unfinished_rows_are_decoded_again():
    outputs, calls = settle([CLEAN, HOPELESS, SILENT, FAULTY])
    assert calls == [[CLEAN, HOPELESS, FAULTY], [HOPELESS, FAULTY], [HOPELESS], [HOPELESS]]
    assert outputs == [[CLEAN, 800, 0], [HOPELESS, 100, 0], [0, 0, 0], [FAULTY, 400, 0]]


def test_a_window_is_cut_only_when_its_other_language_is_confirmed():
    outputs, _ = settle([FOREIGN, MIXED, ACCENTED])
    assert outputs == [[FOREIGN, 800, 1], [MIXED, 300, 0], [ACCENTED, 800, 0]]


def test_a_rival_language_is_tried_once_and_stands_only_if_it_is_more_confident():
    outputs, calls = settle([SWITCHED, MUMBLED])
    assert outputs == [[SWITCHED, 800, 10 * GERMAN], [MUMBLED, 800, 0]]
    assert calls == [[SWITCHED, MUMBLED], [SWITCHED, MUMBLED], [SWITCHED]]


def test_a_row_ends_alone_as_it_does_in_a_batch():
    assert settle(list(range(9)))[0] == [settle([kind])[0][0] for kind in range(9)]
