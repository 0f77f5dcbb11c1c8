"""Sound in, text out: the whole recogniser as one graph."""

from typing import Any, NamedTuple

import tensorflow as tf

from keras_asr.audio import SAMPLE_RATE
from keras_asr.decoding.activity import measure_activity
from keras_asr.decoding.ctc_prefix import CtcPrefixScorer
from keras_asr.decoding.options import SearchOptions
from keras_asr.decoding.phrases import HotwordScorer, PhraseScorer
from keras_asr.decoding.prompt import Opening
from keras_asr.decoding.scorer import ALIVE, Scorer
from keras_asr.decoding.search import Hypotheses, Search
from keras_asr.decoding.spelling import spell
from keras_asr.decoding.timing import ordered_times
from keras_asr.layers.base import Memory, Tensor, valid_mask
from keras_asr.text import Tokenizer

_NO_SPEECH = 0.5
_SURE_ANYWAY = -0.5


class Found(NamedTuple):
    hypotheses: Hypotheses
    opening: Opening
    phrases: PhraseScorer | None


def find_hypotheses(
    model: Any, memory: Memory, limits: Tensor, language: Tensor, options: SearchOptions
) -> Found:
    """Search an encoded batch with all the scorers that the model and the options call for."""
    tokenizer: Tokenizer = model.tokenizer
    scorers: list[Scorer] = []
    ctc_weight = options.ctc_weight if model.ctc and not model.ctc_tokenizer else 0.0
    if ctc_weight:
        scorers.append(CtcPrefixScorer(*model.ctc(memory), options.beam, ctc_weight))
    if options.hotwords:
        scorers.append(HotwordScorer(options.hotwords, tokenizer, options.hotword_bonus))
    phrases = PhraseScorer(options.phrases, tokenizer) if options.phrases else None
    if phrases:
        scorers.append(phrases)

    if model.prompt:
        if not phrases:
            scorers.append(model.prompt.suppression(tokenizer.end_id, len(tokenizer)))
        state = model.decoder.initial_state(memory, options.beam, model.prompt.length - 1)
        opening = model.prompt.read(model.decoder, state, language)
    else:
        state = model.decoder.initial_state(memory, options.beam, 0)
        ones = tf.ones_like(limits)
        opening = Opening(state, ones * tokenizer.end_id, ones, tf.zeros(tf.shape(limits)))

    lengths = None
    # Among phrases the likeliest should win, not the longest.
    if options.normalize_length and options.beam > 1 and not phrases:
        lengths = tf.constant([float(len(spelling)) for spelling in tokenizer.spellings])
    search = Search(
        model.decoder, tokenizer.end_id, model.frame_seconds, lengths, scorers, 1 - ctc_weight
    )
    return Found(search(opening.state, opening.token, memory.lengths, limits), opening, phrases)


def recognize(
    model: Any, audio: Tensor, lengths: Tensor, language: Tensor, options: SearchOptions
) -> dict[str, Tensor]:
    """Transcribe up to one window of each row of `audio` `[b, samples]`.

    The outputs are those of the exported file, with a batch axis and no fixed widths.
    """
    audio = tf.pad(audio[:, : model.window], [[0, 0], [0, 1]])
    activity = measure_activity(audio, tf.minimum(lengths, model.window), model.window)
    memory = model.encode(audio[:, : tf.reduce_max(activity.consumed) + 1], activity.consumed)
    limits = model.token_limit(activity.consumed) * tf.cast(activity.audible, tf.int32)
    hypotheses, opening, phrases = find_hypotheses(model, memory, limits, language, options)
    best = Hypotheses(*(values[:, 0] for values in hypotheses))

    with_end = valid_mask(best.tokens, best.lengths + 1, "float32")
    log_prob = tf.reduce_sum(best.log_probs * with_end, axis=1) / tf.reduce_sum(with_end, axis=1)
    accepted = best.ranks > ALIVE
    if phrases:
        accepted &= log_prob > options.phrase_threshold
    else:
        accepted &= (opening.no_speech < _NO_SPEECH) | (log_prob > _SURE_ANYWAY)
    count = best.lengths * tf.cast(accepted, tf.int32)

    spellings, tokens = model.tokenizer.spellings, best.tokens
    if phrases:
        spellings, tokens = phrases.respell(tokens, count)
    spelled = spell(spellings, tokens, count)
    mask = valid_mask(tokens, count, "float32")
    seconds = tf.cast(activity.consumed, tf.float32) / SAMPLE_RATE
    return {
        "text": spelled.text,
        "text_length": spelled.length,
        "confidence": tf.exp(log_prob) * tf.cast(count > 0, tf.float32),
        "language": opening.language,
        "token_count": count,
        "token_ends": spelled.ends,
        "token_starts_word": spelled.starts_word,
        "token_times": ordered_times(best.spans, mask, model.frame_seconds, seconds),
        "token_confidences": tf.exp(best.log_probs) * mask,
        "consumed": activity.consumed,
        "pause": activity.pause,
    }
