"""What a list of phrases changes in the stages around the search."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from keras_asr.decoding.hypotheses import Hypotheses
from keras_asr.decoding.loop import repeat
from keras_asr.decoding.scorers.lists import THREADS, Lists
from keras_asr.inference.detokenize import Speller, Spelling
from keras_asr.inference.filters import Filter
from keras_asr.inference.pipeline import Pipeline
from keras_asr.layers.base import Memory, Tensor, pick_frames, shape_of, valid_mask
from keras_asr.runtime.lists import Grammar

_NO_ENDPOINT = 1e4


def with_lists(pipeline: Pipeline, lists: Lists, phrase_filters: Sequence[Filter]) -> Pipeline:
    """With phrases, a window is one answer: it is neither cut at a pause nor decoded again."""
    closed, rewrite = lists.closed > 0, pipeline.rewrite
    suspicion, rivalry = pipeline.suspicion, pipeline.rivalry

    def only[Judged](
        when: Tensor, tests: Sequence[Callable[[Judged], Tensor]]
    ) -> list[Callable[[Judged], Tensor]]:
        return [functools.partial(lambda test, x: test(x) & when, test) for test in tests]

    return dataclasses.replace(
        pipeline,
        endpoint=None
        if pipeline.endpoint is None
        else tf.where(closed, _NO_ENDPOINT, pipeline.endpoint),
        filters=only(~closed, pipeline.filters) + only(closed, phrase_filters),
        checks=only(~closed, pipeline.checks),
        suspicion=suspicion and (lambda x: suspicion(x._replace(speech=x.speech * lists.open))),
        rivalry=rivalry and (lambda x: rivalry(x._replace(count=x.count * (1 - lists.closed)))),
        rewrite=rewrite
        and (lambda text, request, language: rewrite(text, request, language * (1 - lists.closed))),
    )


def typed_speller(grammar: Grammar, lists: Lists) -> Speller:
    """Writes phrases as they were typed, for hosts that do not. A word's first token spells it."""
    phrases, spellings = grammar.tree.ends, {b"": 0}
    width = max(len(phrase.split()) for phrase in phrases.values()) + 2
    row_of = np.zeros(grammar.tree.states, np.int32)
    # A row holds its number of words, the whole phrase, and then each word.
    rows = np.zeros((len(phrases) + 1, width), np.int32)
    for row, (state, phrase) in enumerate(phrases.items(), 1):
        words, row_of[state] = phrase.split(), row
        texts = (f" {text}".encode() for text in (" ".join(words), *words))
        rows[row, : len(words) + 2] = (
            len(words),
            *(spellings.setdefault(x, len(spellings)) for x in texts),
        )
    opens = tf.constant([piece.startswith(" ") for piece in grammar.vocabulary.pieces], tf.uint8)

    def spell(best: Hypotheses, _: Memory) -> Spelling:
        def read(walk: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            step, states = walk
            after = lists.leaving(states).after(tf.gather(best.tokens, step, axis=1))
            return step + 1, tf.where((step < best.lengths)[:, None], after, states)

        start = (
            tf.constant(0),
            tf.reshape(lists.start(shape_of(best.lengths)[0]).states, [-1, THREADS]),
        )
        _, states = repeat(read, start, lambda walk: walk[0] < tf.reduce_max(best.lengths))
        row = tf.gather(rows, tf.reduce_max(tf.gather(row_of, states), axis=1))
        written = valid_mask(best.tokens, best.lengths)
        starts = tf.cast(tf.gather(opens, best.tokens), tf.int32) * written
        each = pick_frames(row[:, :, None], tf.minimum(tf.cumsum(starts, axis=1) + 1, width - 1))
        whole = row[:, 1:2] * valid_mask(best.tokens, tf.ones_like(best.lengths))
        # They may not pair up, as when "twenty-one" is heard as two words.
        pairs_up = tf.equal(tf.reduce_sum(starts, axis=1, keepdims=True), row[:, :1])
        return Spelling(list(spellings), tf.where(pairs_up, each[:, :, 0] * starts, whole))

    return spell
