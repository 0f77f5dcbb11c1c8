"""Beam search in tensor operations. Keras, SavedModel and TFLite all run this code.

Shapes: `b` utterances, `k` the beam, `n = b * k` hypotheses. Greedy search is `k = 1`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf

from keras_asr.decoding.hypotheses import Hypotheses
from keras_asr.decoding.loop import repeat
from keras_asr.decoding.scorers.base import ALIVE, NEVER, Scorer
from keras_asr.decoding.shortlist import Candidates, Shortlist
from keras_asr.decoding.timing import Timing
from keras_asr.layers.base import Nest, Tensor, for_each_hypothesis, positions, reshape, shape_of
from keras_asr.layers.decoders.base import Decoder, DecoderState

STEPS_PER_ROUND = 32
"""Buffers grow by this many slots at a time, so a step costs what the text so far needs."""

_FIELDS = 5
# Added to every length. Without it, one doubtful word would outrank a likelier empty transcript.
_LENGTH_OFFSET = 10.0
# A hypothesis goes on while this many more characters, at no cost, would make it the best.
_FREE_CHARACTERS = 20


class _Beam(NamedTuple):
    """Unfinished hypotheses, one to a row. `record` is `[n, slots, 5]`: token, log-prob, span."""

    token: Tensor
    score: Tensor
    characters: Tensor
    record: Tensor
    timing: Timing
    scorers: tuple[Nest, ...]
    carried: Nest
    caches: tuple[Tensor, ...]
    alignment: Tensor


class _Finished(NamedTuple):
    """`summary` is `[b, k, 3]`: rank, score and length."""

    summary: Tensor
    record: Tensor


class _Loop(NamedTuple):
    step: Tensor
    beam: _Beam
    finished: _Finished


@dataclass(frozen=True)
class BeamSearch:
    """
    Attributes:
        decoder: without one, the first scorer gives each token's log-probability.
        token_lengths: `[vocabulary]` characters, to rank by score for each character; or None.
        decoder_weight: of the decoder's log-probabilities, beside the scorers.
        shortlist: picks the tokens of a greedy search that has no scorers, and is quicker.
        normalized: 1.0, or 0.0 to ignore `token_lengths`. It may be a tensor.
        fill_beam: stop when the last of the finished cannot be beaten, not the first.
        loop_threshold: where the decoder's mean log-probability is lower, any repeat is a loop.
    """

    decoder: Decoder | None
    end_id: int
    frame_seconds: float
    token_lengths: Tensor | None = None
    scorers: Sequence[Scorer] = ()
    decoder_weight: float = 1.0
    shortlist: Shortlist | None = None
    fill_beam: bool = False
    normalized: Tensor = 1.0
    loop_threshold: Tensor = NEVER

    def __call__(
        self, start: DecoderState, token: Tensor, frames: Tensor, limits: Tensor
    ) -> Hypotheses:
        """Continue from `start` by reading `token` `[b]`, for at most `limits` `[b]` tokens.

        The caches of `start` must hold the tokens read so far and no spare slots.
        """
        k = start.beam
        batch = shape_of(token)[0]
        count = batch * k
        frames, limits = for_each_hypothesis(frames, k), for_each_hypothesis(limits, k)
        frame_mask = tf.cast(positions(start.alignment) < frames[:, None], tf.float32)
        beam = _Beam(
            token=for_each_hypothesis(token, k),
            score=tf.cast(tf.range(count) % k > 0, tf.float32) * NEVER,
            characters=tf.fill([count], _LENGTH_OFFSET),
            record=tf.zeros([count, 1, _FIELDS]),
            timing=Timing.start(frame_mask, count),
            scorers=tuple(scorer.initial_state(count) for scorer in self.scorers),
            carried=start.carried,
            caches=start.caches,
            alignment=start.alignment,
        )
        nothing = tf.zeros([batch, k, 3]) + tf.constant([NEVER, NEVER, 0.0])
        loop = _Loop(tf.constant(0), beam, _Finished(nothing, tf.zeros([count, 1, _FIELDS])))

        def alive(loop: _Loop) -> Tensor:
            return tf.reduce_max(loop.beam.score) > ALIVE

        def one_round(loop: _Loop) -> _Loop:
            stop = loop.step + STEPS_PER_ROUND
            return repeat(
                lambda loop: self._step(loop, start, frame_mask, limits),
                _grown(loop, start),
                lambda loop: alive(loop) & (loop.step < stop),
            )

        summary, record = repeat(one_round, loop, alive, _loosened(loop)).finished
        record = reshape(record, (batch, k, -1, _FIELDS))
        return Hypotheses(
            tokens=tf.cast(record[:, :, :, 0], tf.int32),
            lengths=tf.cast(summary[:, :, 2], tf.int32),
            log_probs=record[:, :, :, 1],
            spans=record[:, :, :, 2:],
            scores=summary[:, :, 1],
            ranks=summary[:, :, 0],
        )

    def _step(self, loop: _Loop, start: DecoderState, frame_mask: Tensor, limits: Tensor) -> _Loop:
        beam, k = loop.beam, start.beam
        state = start._replace(
            position=start.position + loop.step,
            carried=beam.carried,
            caches=beam.caches,
            alignment=beam.alignment,
        )
        hidden, state = self.decoder.advance(beam.token, state) if self.decoder else (None, state)
        beam = beam._replace(carried=state.carried, caches=state.caches, alignment=state.alignment)
        must_end = (loop.step >= limits) | (beam.timing.looped() > 0)
        if self.shortlist:
            candidates = self.shortlist(hidden, must_end)
        else:
            candidates = self._candidates(hidden, beam.scorers, must_end, k)
        beam, log_prob = _extended(beam, candidates, k)

        length = tf.cast(loop.step, tf.float32) - beam.timing.looped()
        pairs = zip(self.scorers, beam.scorers, strict=True)
        states = tuple(scorer.advance(state, beam.token) for scorer, state in pairs)
        known = (
            scorer.alignment(state) for scorer, state in zip(self.scorers, states, strict=True)
        )
        alignment = tf.cast(next((x for x in known if x is not None), beam.alignment), tf.float32)
        margin = log_prob[:, None] - self.loop_threshold
        span, timing = beam.timing.advance(
            beam.token, alignment, frame_mask, self.frame_seconds, margin
        )
        entry = tf.concat([tf.cast(beam.token, tf.float32)[:, None], log_prob[:, None], span], 1)
        slot = tf.cast(tf.equal(positions(beam.record), loop.step), tf.float32)
        characters = beam.characters
        if self.token_lengths is not None:
            characters += tf.gather(self.token_lengths, beam.token) * self.normalized
        beam = beam._replace(
            characters=characters,
            record=beam.record + slot[:, :, None] * entry[:, None, :],
            timing=timing,
            scorers=states,
        )
        return _Loop(loop.step + 1, *self._retire(beam, loop.finished, length, k))

    def _candidates(
        self, hidden: Tensor, states: Sequence[Nest], must_end: Tensor, k: int
    ) -> Candidates:
        """Each hypothesis's best `k` next tokens. Only those are normalised, to save passes."""
        pairs = zip(self.scorers, states, strict=True)
        terms = [scorer.score(state) for scorer, state in pairs]
        logits = tf.cast(self.decoder.logits(hidden), tf.float32) if self.decoder else terms.pop(0)
        peak = tf.reduce_max(logits, axis=1, keepdims=True)
        total = peak + tf.math.log(tf.reduce_sum(tf.exp(logits - peak), axis=1, keepdims=True))
        joint = logits if self.decoder_weight == 1 else logits * self.decoder_weight
        joint = sum(terms, joint)
        count, size = shape_of(logits)
        _, tokens = tf.math.top_k(joint, min(k, size))
        forced = tf.expand_dims(tf.cast(must_end, tf.int32), 1)
        tokens += forced * (self.end_id - tokens)
        places = tokens + tf.expand_dims(tf.range(count) * size, 1)
        scores = tf.gather(tf.reshape(joint, [-1]), places) - total * self.decoder_weight
        duplicates = tf.cast(forced * tf.minimum(tf.range(min(k, size)), 1), tf.float32)
        log_probs = tf.gather(tf.reshape(logits, [-1]), places) - total
        return Candidates(tokens, scores + duplicates * NEVER, log_probs)

    def _retire(
        self, beam: _Beam, finished: _Finished, length: Tensor, k: int
    ) -> tuple[_Beam, _Finished]:
        """Move ended hypotheses to the finished set, and stop utterances that cannot improve."""
        ended = tf.cast(tf.equal(beam.token, self.end_id), tf.float32)
        rank = tf.where(beam.score > ALIVE, beam.score / beam.characters, NEVER)
        summary = tf.stack([rank * ended + (1 - ended) * 2 * NEVER, beam.score, length], axis=1)
        summary = tf.concat([finished.summary, tf.reshape(summary, [-1, k, 3])], axis=1)
        batch = shape_of(summary)[0]
        records = [reshape(x, (batch, k, -1, _FIELDS)) for x in (finished.record, beam.record)]
        best = _best(summary[:, :, 0], k)
        finished = _Finished(
            tf.reshape(tf.gather(tf.reshape(summary, [-1, 3]), best), [-1, k, 3]),
            tf.gather(reshape(tf.concat(records, axis=1), (batch * k * 2, -1, _FIELDS)), best),
        )
        spare = 0 if self.token_lengths is None else _FREE_CHARACTERS * self.normalized
        bounds = beam.score / (beam.characters + spare) + ended * NEVER
        upper_bound = tf.reduce_max(tf.reshape(bounds, [-1, k]), axis=1)
        to_beat = finished.summary[:, k - 1 if self.fill_beam else 0, 0]
        over = (ended > 0) | for_each_hypothesis(upper_bound <= to_beat, k)
        return beam._replace(score=tf.where(over, NEVER, beam.score)), finished


def _extended(beam: _Beam, candidates: Candidates, k: int) -> tuple[_Beam, Tensor]:
    """Keep each utterance's best `k` continuations; also give their log-probabilities."""
    width = candidates.tokens.shape[1]
    totals = tf.maximum(candidates.scores + tf.expand_dims(beam.score, 1), NEVER)
    tokens, scores, log_probs = (tf.reshape(x, [-1]) for x in candidates._replace(scores=totals))
    if k > 1:
        best = _best(tf.reshape(scores, [-1, k * width]), k)
        beam = tf.nest.map_structure(lambda x: tf.gather(x, best // width), beam)
        tokens, scores, log_probs = (tf.gather(x, best) for x in (tokens, scores, log_probs))
    return beam._replace(token=tokens, score=scores), log_probs


def _best(scores: Tensor, k: int) -> Tensor:
    """Flat indices of the `k` highest in each row."""
    rows, width = shape_of(scores)
    return tf.reshape(tf.math.top_k(scores, k)[1] + tf.range(rows)[:, None] * width, [-1])


def _grown(loop: _Loop, start: DecoderState) -> _Loop:
    padding = [[0, 0], [0, STEPS_PER_ROUND], [0, 0]]
    caches = start._replace(caches=loop.beam.caches).reserve(STEPS_PER_ROUND).caches
    return _Loop(
        loop.step,
        loop.beam._replace(record=tf.pad(loop.beam.record, padding), caches=caches),
        loop.finished._replace(record=tf.pad(loop.finished.record, padding)),
    )


def _loosened(loop: _Loop) -> _Loop:
    """The shapes of `loop`, with the axes that grow left open."""
    shapes = tf.nest.map_structure(lambda x: x.shape, loop)
    record = tf.TensorShape([shapes.beam.record[0], None, _FIELDS])
    caches = tuple(tf.TensorShape([n, h, None, width]) for n, h, _, width in shapes.beam.caches)
    return _Loop(
        shapes.step,
        shapes.beam._replace(record=record, caches=caches),
        shapes.finished._replace(record=record),
    )
